"""Psi4, with the conventions of our own methods: spherical functions, and the same frozen core."""

from collections.abc import Sequence

from qcassay.core.structure import Structure
from qcassay.engines.pyscf.basis import BasisSet
from qcassay.engines.qcengine.program import Json, Program
from qcassay.methods import Model

# The correlated methods for which Psi4 has a relaxed density with fitted integrals.
_RELAXED_DIPOLES = ("mp2",)


class Psi4(Program):
    program = "psi4"
    examples = ("psi4:hf/def2-svp", "psi4:mp2/def2-svp", "psi4:b3lyp/def2-tzvp")
    install = "conda install -c conda-forge psi4"
    modifiers = frozenset({"exact"})
    # In QCEngine's own process, which saves starting Psi4 a second time.
    extras = {"psiapi": True}  # noqa: RUF012

    def keywords(self, model: Model, structure: Structure, driver: str) -> Json:
        keywords: Json = {"puream": True, "scf_properties": ["dipole"]}
        if basis := model.parts_of_name.basis:
            keywords["num_frozen_docc"] = BasisSet(basis).frozen_orbitals(structure)
        if "exact" in model.modifiers:
            keywords |= {"scf_type": "pk", "mp2_type": "conv"}
        if driver == "properties":
            keywords["function_kwargs"] = {"properties": ["dipole"]}
        return keywords

    def dipole_e_bohr(self, model: Model, structure: Structure, result: Json) -> Sequence[float] | None:
        """After a correlated energy, Psi4's "current dipole" is still that of the SCF."""
        variables, level = result["extras"]["qcvars"], model.parts_of_name.level
        if not {"CURRENT CORRELATION ENERGY", "DOUBLE-HYBRID CORRECTION ENERGY"} & {
            k for k in variables if variables[k]
        }:
            return variables["SCF DIPOLE"]
        if level in _RELAXED_DIPOLES and structure.multiplicity == 1 and "exact" not in model.modifiers:
            return self.run(model, structure, "properties")["extras"]["qcvars"][f"{level.upper()} DIPOLE"]
        return None


ENGINE = Psi4()
