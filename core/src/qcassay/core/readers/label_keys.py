"""Which of a file's keys hold the energy and its derivatives.

Files often carry several sets, such as `REF_energy` with `REF_forces` beside a model's own `energy` and `forces`.
What is left of a key without its quantity and its unit names the set.
"""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Literal

from qcassay.core.errors import InputError
from qcassay.core.readers.stated_units import units_among

_ENERGY = re.compile(r"energy|energies|(?<![a-z])e(?:tot|pot)?(?![a-z\d])")
_FORCES = re.compile(r"forces?|(?<![a-z])f(?![a-z\d])")
_GRADIENTS = re.compile(r"gradients?|grads?")
_NO_LABEL = re.compile(
    r"""unit | weight | sigma | std | var(?![a-z]) | err | uncert | (?<![a-z])old | per_atom     # about a label
    | kin | homo | lumo | gap | fermi | zero | zp | nuc | disp | corr(?!ected) | solvation | excit | strain
    | atomi[sz]ation | cohesive | binding | interaction                                          # other energies
    """,
    re.VERBOSE,
)
# These serve only where there is no other energy.
_SECONDARY = re.compile(r"free|formation|rel(?!ax)|delta")
_FILLERS = {"", "total", "tot", "potential", "pot", "per", "mol"}
# MACE's name for the labels to train on.
_REFERENCE = "ref"


@lru_cache(maxsize=1024)
def _is_energy_key(key: str) -> bool:
    return bool(_ENERGY.search(key)) and not _NO_LABEL.search(key)


def _is_derivative_key(key: str) -> bool:
    return bool(derivative_kind(key)) and not _NO_LABEL.search(key)


def derivative_kind(key: str) -> Literal["forces", "gradients"] | None:
    return "forces" if _FORCES.search(key) else "gradients" if _GRADIENTS.search(key) else None


@lru_cache(maxsize=1024)
def units_in_key(key: str) -> dict[str, str]:
    """As in `energy_hartree` or `forces_ev_per_ang`. A lone letter is no unit here."""
    return units_among([word for word in re.split("[_-]", key) if len(word) > 1])


def choose_energy(keys: Collection[str], wanted: str | None = None, derivative: str | None = None) -> str | None:
    """The key of the energy, among those of single numbers. `derivative` is a key that the user has chosen."""
    if wanted:
        return _present(wanted, keys, "energy")
    if len(energies := _energies(keys)) < 2:
        return next(iter(energies), None)
    for chosen_set in ([_set_of(derivative.lower())] if derivative else []) + [_REFERENCE]:
        energies = [key for key in energies if _set_of(key) == chosen_set] or energies
    if len(energies) > 1:
        raise InputError(f"{_listed(energies)} could each be the energy")
    return energies[0]


def choose_derivative(keys: Collection[str], energy: str, others: Collection[str], wanted: str | None) -> str | None:
    """The key of the energy's derivatives, among those of vectors on atoms. `others` are the keys of single numbers."""
    if wanted:
        return _present(wanted, keys, "derivative")
    named = [key for key in keys if _is_derivative_key(key)]
    own = [key for key in named if _set_of(key) == _set_of(energy)]
    claimed = set(map(_set_of, _energies(others)))
    found = own or [key for key in named if _set_of(key) not in claimed]
    if len(found) > 1 or (found and not own and _set_of(found[0]) and _set_of(energy)):
        raise InputError(f"it is unclear whether {_listed(found, 'or')} goes with {energy!r}; set the derivative key")
    return next(iter(found), None)


def unused_keys_note(used: Collection[str | None], numbers: Collection[str], vectors: Collection[str]) -> list[str]:
    """Says what was chosen, wherever there was a choice."""
    labels = [*_energies(numbers), *(key for key in vectors if _is_derivative_key(key))]
    if not (unused := [key for key in labels if key not in used]):
        return []
    chosen = _listed([key for key in used if key])
    return [f"the labels are {chosen}, not {_listed(unused, 'or')}; the energy key and derivative key choose others"]


def of_same_set(key: str, other: str) -> bool:
    return _set_of(key) == _set_of(other)


def _energies(keys: Collection[str]) -> list[str]:
    energies = [key for key in keys if _is_energy_key(key)]
    return [key for key in energies if not _SECONDARY.search(key)] or energies


@lru_cache(maxsize=1024)
def _set_of(key: str) -> str:
    for quantity in (_ENERGY, _FORCES, _GRADIENTS):
        key = quantity.sub("_", key)
    return "_".join(word for word in re.split("[_-]", key) if word not in _FILLERS and not units_in_key(word))


def _present(wanted: str, keys: Collection[str], quantity: str) -> str:
    if wanted.lower() not in keys:
        raise InputError(f"there is no {quantity} key {wanted!r}; there is {_listed(keys) or 'none'}")
    return wanted.lower()


def _listed(keys: Collection[str], last: str = "and") -> str:
    *others, final = [f"{key!r:.60}" for key in keys][:20] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final
