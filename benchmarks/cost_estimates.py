"""The estimates that size bundles and claims, on molecules that they were not fitted to."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.molecule_speed import embedded
from benchmarks.report import Row, main
from qcassay.core.calculation import Calculation
from qcassay.core.structure import Structure
from qcassay.methods import Method, parse_method
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.sandboxed import SandboxedEngines

CASES = (
    ("CC(N)=O", "hf/def2-tzvp"),
    ("CC(N)=O", "pbe0/def2-tzvp"),
    ("c1ccsc1", "b2plyp/def2-svp"),
    ("Nc1ccccc1", "mp2/def2-tzvp"),
    ("C=C[CH2]", "tpss/def2-svp"),
    ("C=O", "ccsd(t)/cc-pvtz"),
)


def _within(memory_mb: float, structure: Structure, method: Method) -> Calculation:
    with Sandbox(memory_mb) as sandbox:
        return SandboxedEngines(sandbox).calculate(structure, [method])[0]


def measure(_: Path | None) -> Iterator[Row]:
    for smiles, name in CASES:
        structure, method = embedded(smiles), parse_method(name)
        seconds, memory_mb = method.cost(structure)
        roomy, tight = (_within(limit, structure, method) for limit in (4000, memory_mb))
        yield Row(
            f"{smiles}, {name}",
            f"{roomy.cpu_seconds:.1f} CPU s; in {memory_mb:.0f} MB, {tight.failure or f'{tight.cpu_seconds:.1f}'}",
            f"estimated {seconds:.1f}",
            f"{roomy.cpu_seconds / seconds:.2f}",
        )


if __name__ == "__main__":
    main(measure)
