"""The solvents of `+solvent:NAME`, under one name for every engine."""

from typing import NamedTuple

from qcassay.core.errors import InputError
from qcassay.core.validation import suggestion
from qcassay.methods import MethodName, Model
from qcassay.methods.names import SOLVENT as SOLVENT


class Solvent(NamedTuple):
    """`alpb` is its name among the parameters of the xTB family."""

    permittivity: float
    alpb: str


# Static relative permittivities, as in the Minnesota Solvent Descriptor Database.
SOLVENTS = {
    "water": Solvent(78.3553, "water"),
    "dmso": Solvent(46.826, "dmso"),
    "dmf": Solvent(37.219, "dmf"),
    "nitromethane": Solvent(36.562, "nitromethane"),
    "acetonitrile": Solvent(35.688, "acetonitrile"),
    "methanol": Solvent(32.613, "methanol"),
    "ethanol": Solvent(24.852, "ethanol"),
    "acetone": Solvent(20.493, "acetone"),
    "octanol": Solvent(9.8629, "octanol"),
    "dichloromethane": Solvent(8.93, "ch2cl2"),
    "thf": Solvent(7.4257, "thf"),
    "ethylacetate": Solvent(5.9867, "ethylacetate"),
    "chloroform": Solvent(4.7113, "chcl3"),
    "diethylether": Solvent(4.24, "ether"),
    "toluene": Solvent(2.3741, "toluene"),
    "benzene": Solvent(2.2706, "benzene"),
    "dioxane": Solvent(2.2099, "dioxane"),
    "hexane": Solvent(1.8819, "hexane"),
}
_OTHER_NAMES = {
    "h2o": "water",
    "dimethylsulfoxide": "dmso",
    "dimethylformamide": "dmf",
    "mecn": "acetonitrile",
    "meoh": "methanol",
    "etoh": "ethanol",
    "dcm": "dichloromethane",
    "tetrahydrofuran": "thf",
    "etoac": "ethylacetate",
} | {solvent.alpb: name for name, solvent in SOLVENTS.items()}


def with_canonical_solvent(name: MethodName) -> dict[str, str]:
    """The name's modifiers."""
    if SOLVENT not in name.modifiers:
        return name.modifiers
    typed = name.modifiers[SOLVENT].replace("-", "").replace("_", "")
    if (solvent := _OTHER_NAMES.get(typed, typed)) not in SOLVENTS:
        hint = suggestion(typed, SOLVENTS) or f"; there are {', '.join(SOLVENTS)}"
        raise InputError(f"unknown solvent {typed!r}{hint}")
    return name.modifiers | {SOLVENT: solvent}


def solvent_of(model: Model) -> Solvent | None:
    return SOLVENTS[model.modifiers[SOLVENT]] if SOLVENT in model.modifiers else None
