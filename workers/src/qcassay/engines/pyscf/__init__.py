"""Hartree-Fock, MP2, coupled cluster and DFT on PySCF's integrals, each with a search for the ground state."""

from collections.abc import Iterator, Sequence

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.engines.pyscf import settings
from qcassay.engines.pyscf.basis import parse_basis, require_basis
from qcassay.engines.pyscf.costs import estimated_cost
from qcassay.engines.pyscf.functional import parse_functional
from qcassay.methods import Cost, Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files
from qcassay.methods.names import WAVEFUNCTION_LEVELS

_PROPERTIES: Properties = frozenset({"gradient", "dipole"})


class Pyscf(Engine):
    examples = ("hf/def2-svp", "mp2/def2-tzvp", "ccsd(t)/cbs", "b3lyp-d3bj/def2-svp", "wb97m-v/def2-tzvp")
    install = "pip install pyscf pyscf-dispersion"
    package = "pyscf"

    def parse(self, name: MethodName) -> Model | None:
        if name.program or not name.basis:
            return None
        if name.level in WAVEFUNCTION_LEVELS:
            basis = parse_basis(name.basis)
            lower = WAVEFUNCTION_LEVELS[: WAVEFUNCTION_LEVELS.index(name.level)]
            return Model(
                f"{name.level}/{basis}",
                properties=_PROPERTIES,
                group=f"wavefunction/{basis}",
                builds_on=tuple(f"{level}/{basis}" for level in lower),
            )
        functional = parse_functional(name.level)
        decisive = {"libxc": [list(part) for part in functional.libxc], "grid": list(settings.GRID)}
        return Model(
            f"{functional.name}/{parse_basis(name.basis)}",
            settings=decisive
            | ({"nonlocal_grid": list(settings.NONLOCAL_GRID)} if functional.vv10 else {})
            | ({"dispersion": functional.dispersion} if functional.dispersion else {}),
            properties=_PROPERTIES,
        )

    def check(self, model: Model, structure: Structure) -> None:
        require_basis(model, structure)

    def cost(self, model: Model, structure: Structure) -> Cost:
        return estimated_cost(model, structure)

    def prepare(self, model: Model) -> None:
        import qcassay.engines.pyscf.dft
        import qcassay.engines.pyscf.wavefunction  # noqa: F401

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from qcassay.engines.pyscf import dft, wavefunction

        if models[0].parts_of_name.level in WAVEFUNCTION_LEVELS:
            return wavefunction.solve(structure, models, properties)
        return dft.solve(structure, models[0], properties)


ENGINE = Pyscf()
