"""A task: a linear combination of structures' energies."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.structure import PROTON, Structure, is_ghost

Bound = Literal["none", "nonnegative", "nonpositive"]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f]*$")]
_Number = Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-1e12, le=1e12)]

# Coefficients such as 1/3 are typed with few digits, so an imbalance below this counts as none.
BALANCED = 0.01


@dataclass(frozen=True, slots=True)
class Task:
    """The sum of coefficient times energy, over `terms`, which maps a structure's name to its coefficient.

    Each `group` gets its own error model. `bound` is the sign that the true value is known to have.
    """

    name: Name
    terms: Annotated[dict[str, _Number], Field(min_length=1)]
    reference_kcal_mol: _Number | None = None
    group: Name = "all"
    bound: Bound = "none"
    weight: Annotated[float, Field(strict=True, allow_inf_nan=False, gt=0, le=1e12)] = 1.0


def excess_atoms(terms: Mapping[str, float], structures: Mapping[str, Structure]) -> dict[str, float]:
    """Atoms of the products less those of the reactants, for each element that does not balance."""
    excess: defaultdict[str, float] = defaultdict(float)
    for name, coefficient in terms.items():
        for symbol in structures[name].symbols:
            excess[symbol] += coefficient
    return {
        symbol: round(count, 6) for symbol, count in excess.items() if abs(count) > BALANCED and not is_ghost(symbol)
    }


def excess_charge(terms: Mapping[str, float], structures: Mapping[str, Structure]) -> float:
    """The charge of the products less that of the reactants."""
    charge = sum(coefficient * structures[name].charge for name, coefficient in terms.items())
    return round(charge, 6) if abs(charge) > BALANCED else 0.0


def omitted_protons(terms: Mapping[str, float], structures: Mapping[str, Structure]) -> float:
    """How many more bare protons among the products would balance both the atoms and the charge, or else 0."""
    if len(terms) == 1 or not (charge := excess_charge(terms, structures)):
        return 0.0
    excess = excess_atoms(terms, structures)
    return -excess["H"] if excess.keys() == {"H"} and abs(excess["H"] - charge) < BALANCED else 0.0


def with_protons(task: Task, count: float, structures: dict[str, Structure]) -> Task:
    """The task with `count` more bare protons among its products. The proton joins `structures` if it is new.

    Reactions often leave the proton out because its exact energy is zero, but a semiempirical method's is not.
    """
    name = "proton"
    while structures.setdefault(name, PROTON) != PROTON:
        name += "+"
    return replace(task, terms=task.terms | {name: task.terms.get(name, 0.0) + count})
