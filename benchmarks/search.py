"""The ground-state search beside the paper's procedure: the energies that each finds, and its CPU time on one core.

The baseline takes half an hour. `--cache FILE` keeps its results between runs on one machine.
"""

import json
import resource
import time
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks import baseline
from benchmarks.report import Row, argument_parser, print_rows
from qcassay.core.clusters import Clusters
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.methods import calculate, parse_method
from qcassay.methods.names import WAVEFUNCTION_LEVELS
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.sandboxed import SandboxedEngines

# A hundred clusters, each from a sequence of its own. The baseline's cost sets how few of them are large.
SIZES = [6] * 3 + [5] * 6 + [4] * 32 + [3] * 45 + [2] * 14
CLUSTERS = Clusters(sequences=len(SIZES), max_atoms=6, seed=2027).expand()[0]
UHF_CASES = [
    ("hf", f"{distribution}-{sequence}-H{size}{charge}")
    for sequence, (size, distribution, charge) in enumerate(
        zip(SIZES, cycle(("sparse", "dense")), cycle(("", "+", "-"))), 1
    )
]
DFT_CASES = [
    ("pbe", "dense-1-H4+"),
    ("b3lyp", "sparse-2-H4-"),
    ("pbe", "sparse-3-H4"),
    ("b3lyp", "sparse-4-H5"),
    ("pbe", "sparse-5-H6"),
]
ELEVEN_METHODS_CASE = "sparse-6-H4"
# The baseline's searches for the eleven methods are cut short here, so its time there is a lower bound.
SEARCH_SECONDS = 90


class Baseline:
    """Each result is a value and the CPU seconds that it took."""

    def __init__(self, cache: Path | None) -> None:
        self._cache = cache
        self._results = json.loads(cache.read_text()) if cache and cache.exists() else {}

    def search(self, level: str, name: str) -> tuple[float, float]:
        return self._timed(f"{level} {name}", lambda: baseline.search(CLUSTERS[name], level).e_tot)

    def large_basis(self, level: str, name: str) -> tuple[dict[str, float], float]:
        arguments = (CLUSTERS[name], level, "def2-qzvpp", SEARCH_SECONDS)
        return self._timed(f"{level}/def2-qzvpp {name}", lambda: baseline.large_basis_energies(*arguments))

    def _timed(self, key: str, work: Callable[[], Any]) -> tuple[Any, float]:
        if key not in self._results:
            started = time.process_time()
            self._results[key] = work(), time.process_time() - started
            if self._cache:
                self._cache.write_text(json.dumps(self._results))
        return self._results[key]


def measure(data: Path | None, cache: Path | None = None) -> Iterator[Row]:
    paper = Baseline(cache)
    with threadpool_limits(1):
        for level in ("hf", "pbe"):
            calculate(CLUSTERS["H"], [parse_method(f"{level}/def2-svp")])
        yield from _searches("UHF", UHF_CASES, paper)
        yield from _searches("DFT", DFT_CASES, paper)
        yield from _eleven_methods(paper)


def _searches(title: str, cases: list[tuple[str, str]], paper: Baseline) -> Iterator[Row]:
    """Our DFT times include the final (99,590) grid, and the baseline's do not; the grids differ by about 1e-6."""
    runs = [
        (
            len(CLUSTERS[name].symbols),
            *calculate(CLUSTERS[name], [parse_method(f"{level}/def2-svp")]),
            *paper.search(level, name),
        )
        for level, name in cases
    ]
    excess = [ours.energy_hartree - energy for _, ours, energy, _ in runs]
    yield Row(
        f"{title}/def2-SVP minus the baseline, {len(runs)} clusters", f"{min(excess):.1e} to {max(excess):.1e} Eh"
    )
    for size in (4, 5, 6):
        times = [(ours.cpu_seconds, seconds) for atoms, ours, _, seconds in runs if atoms == size]
        mine, theirs = (sum(column) / len(times) for column in zip(*times, strict=True))
        yield Row(
            f"{title} search, H{size}, mean of {len(times)}",
            f"{mine:.3g} s",
            f"{theirs:.3g} s",
            f"{theirs / mine:.0f}×",
        )


def _eleven_methods(paper: Baseline) -> Iterator[Row]:
    """The baseline is charged nothing for its four semiempirical methods."""
    functionals = ("pbe", "b3lyp", "wb97m-v")
    families = [[name] for name in ("am1", "pm7", "gfn1-0k", "gfn2-0k", *(f"{xc}/def2-qzvpp" for xc in functionals))]
    families.append([f"{level}/def2-qzvpp" for level in WAVEFUNCTION_LEVELS])
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with Sandbox(memory_limit_mb=2000) as sandbox:
        results = [
            SandboxedEngines(sandbox).calculate(CLUSTERS[ELEVEN_METHODS_CASE], [*map(parse_method, names)])
            for names in families
        ]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    mine = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    runs = [paper.large_basis(level, ELEVEN_METHODS_CASE) for level in ("hf", *functionals)]
    theirs = sum(seconds for _, seconds in runs)
    what = "eleven methods on H4, def2-QZVPP"
    yield Row(
        what, f"{mine:.0f} s, {after.ru_maxrss / 1024:.0f} MB", f"over {theirs:.0f} s", f"over {theirs / mine:.1f}×"
    )
    ours = {each.method.partition("/")[0]: each.energy_hartree for family in results for each in family}
    excess = [
        (ours[level] - energy) * KCAL_MOL_PER_HARTREE for energies, _ in runs for level, energy in energies.items()
    ]
    yield Row(f"{what}, minus the baseline", f"{min(excess):.1e} to {max(excess):.1e} kcal/mol")


if __name__ == "__main__":
    parser = argument_parser()
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps the baseline's results")
    options = parser.parse_args()
    print_rows(measure(options.data, options.cache))
