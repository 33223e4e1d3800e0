"""Hartree-Fock, MP2, coupled cluster and DFT on PySCF's integrals."""

from collections.abc import Iterator, Sequence
from typing import Any

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.engines.pyscf import settings
from qcassay.engines.pyscf.basis import ELEMENT_WORDS
from qcassay.engines.pyscf.costs import estimated_cost
from qcassay.engines.pyscf.functional import Functional
from qcassay.engines.pyscf.specification import SCALED_MP2, Level, basis_of, parse_level, specification
from qcassay.engines.solvents import SOLVENT, with_canonical_solvent
from qcassay.methods import Cost, Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files
from qcassay.methods.names import WAVEFUNCTION_LEVELS


class Pyscf(Engine):
    examples = (
        "hf/def2-svp",
        "mp2/def2-tzvp",
        "ccsd(t)/cbs",
        "b3lyp-d3bj/def2-svp",
        "r2scan-3c",
        "b2plyp-d3bj/def2-tzvp",
    )
    install = "pip install pyscf pyscf-dispersion"
    package = "pyscf"
    revision = 2
    keeps_previous_revision = True
    modifiers = frozenset({"exact", SOLVENT, *ELEMENT_WORDS})
    has_basis = True

    def parse(self, name: MethodName) -> Model | None:
        is_composite = name.basis is None and name.stem.endswith("-3c")
        if name.program or not (name.basis or is_composite):
            return None
        level = parse_level(name.level)
        if is_composite != bool(level.functional and level.functional.basis):
            return None
        basis = basis_of(name, level)
        suffix = "" if is_composite else f"/{basis.name}"
        return Model(
            f"{level.prefix}{level.name}{suffix}",
            with_canonical_solvent(name) | {symbol.lower(): own for symbol, own in basis.by_element},
            settings=_settings(level.functional) if level.functional else {},
            properties=frozenset({"gradient", "dipole"} if _has_density(level, name) else {"gradient"}),
            group=basis.name,
            builds_on=tuple(f"{level.prefix}{lower}{suffix}" for lower in _levels_below(level.name)),
        )

    def check(self, model: Model, structure: Structure) -> None:
        specification(model, structure).basis.require(structure)

    def energy_zero(self, model: Model, symbol: str) -> str:
        return basis_of(model.parts_of_name, parse_level(model.parts_of_name.level)).energy_zero(symbol)

    def cost(self, model: Model, structure: Structure) -> Cost:
        return estimated_cost(specification(model, structure), structure)

    def is_unchanged(self, model: Model, structure: Structure) -> bool:
        return structure.is_hydrogen_cluster

    def prepare(self, model: Model) -> None:
        import qcassay.engines.pyscf.solving  # noqa: F401

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        from qcassay.engines.pyscf.solving import solve_each

        return solve_each(structure, [specification(model, structure) for model in models], properties)


def _settings(functional: Functional) -> dict[str, Any]:
    optional = {
        "nonlocal_grid": functional.vv10 and list(settings.NONLOCAL_GRID),
        "dispersion": functional.dispersion,
        "gcp": functional.gcp,
        "mp2": functional.mp2 and list(functional.mp2),
    }
    return {"libxc": functional.libxc, "grid": list(settings.GRID)} | {k: v for k, v in optional.items() if v}


def _levels_below(level: str) -> Sequence[str]:
    if level in SCALED_MP2:
        return ("hf", "mp2")
    return WAVEFUNCTION_LEVELS[: WAVEFUNCTION_LEVELS.index(level)] if level in WAVEFUNCTION_LEVELS else ()


def _has_density(level: Level, name: MethodName) -> bool:
    """PySCF has no relaxed density for a scaled MP2 energy, nor for correlation in a solvent."""
    if level.functional:
        return not level.functional.mp2
    return level.name == "hf" or not (level.name in SCALED_MP2 or SOLVENT in name.modifiers)


ENGINE = Pyscf()
