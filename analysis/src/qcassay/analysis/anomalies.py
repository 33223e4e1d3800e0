"""The flags that come from comparing calculations (Section III.2 and Appendix B of the model-selection paper).

Each rule gives a table of shape (structures, methods): the flag's value where it is raised, and NaN elsewhere.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.flags import RULES
from qcassay.core.results import Results, StructureArrays
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.methods.names import MethodName

Table = NDArray[np.float32]

# Fewer tasks than this say too little about a distribution, and an error this small matters to nobody.
_FEWEST_TASKS = 20
_SMALLEST_OUTLIER_KCAL_MOL = 1.0
_SIGMA_PER_MAD = 1.4826


def with_study_flags(results: Results) -> Results:
    """`results` with the comparing flags added to `flag_values`. A flag that is raised nowhere is left out."""
    tables = {"spin_mismatch": _spin_mismatch(results), **_anion_flags(results), "outlier": _outliers(results)}
    values = dict(results.flag_values)
    for name, table in tables.items():
        if not np.isnan(table).all():
            values[name] = np.where(np.isnan(table), values[name], table) if name in values else table
    return replace(results, flag_values=values)


def raised_flags(results: Results, flags: Sequence[str]) -> NDArray[np.bool_]:
    """(structures, methods): where one of these flags is raised. `any` stands for all of them."""
    if unknown := [name for name in flags if name not in ("any", *RULES)]:
        raise InputError(f"there is no flag {unknown[0]!r}; use any, {', '.join(RULES)}")
    raised = np.zeros(results.failed.shape, bool)
    for name, values in results.flag_values.items():
        if name in flags or "any" in flags:
            raised |= ~np.isnan(values)
    return raised


def _spin_mismatch(results: Results) -> Table:
    table = _empty(results)
    for column, level, hf in _beside_hartree_fock(results.methods):
        if level is None:
            dft_spins, hf_spins = results.multiplicities[:, column], results.multiplicities[:, hf]
            differ = (dft_spins != hf_spins) & (dft_spins > 0) & (hf_spins > 0)
            table[differ, column] = np.abs(dft_spins - hf_spins)[differ]
    return table


def _anion_flags(results: Results) -> dict[str, Table]:
    anions, parents = _anions_and_parents(results.structures)
    attachment = (results.energies_hartree[anions] - results.energies_hartree[parents]) * KCAL_MOL_PER_HARTREE
    unbound, correlation_bound = _empty(results), _empty(results)
    unbound[anions] = np.where(attachment > 0, attachment, np.nan)
    for column, level, hf in _beside_hartree_fock(results.methods):
        if level is not None:
            correlation_bound[anions, column] = np.where(attachment[:, column] <= 0, unbound[anions, hf], np.nan)
    return {"unbound_anion": unbound, "correlation_bound_anion": correlation_bound}


def _outliers(results: Results) -> Table:
    """A task's outlier is put down to the term that is most often in one, so a shared atom is not blamed."""
    table = _empty(results)
    terms = (results.tasks.coefficients != 0).astype(np.float64)
    uses = terms.sum(axis=0)
    for column, scores in enumerate(_robust_scores(results).T):
        tasks = np.flatnonzero(scores > RULES["outlier"].threshold)
        rows, structures = terms[tasks].nonzero()
        shares = np.bincount(structures, minlength=len(table))[structures] / uses[structures]
        largest = np.zeros(len(tasks))
        np.maximum.at(largest, rows, shares)
        blamed = shares == largest[rows]
        np.fmax.at(table[:, column], structures[blamed], scores[tasks[rows[blamed]]])
    return table


def _robust_scores(results: Results) -> NDArray[np.float64]:
    """(tasks, methods): |error − median| / (1.4826 MAD) within each group. The errors are taken after the bounds."""
    tasks = results.tasks
    lower = np.where(tasks.bounds == "nonnegative", 0, -np.inf)[:, None]
    upper = np.where(tasks.bounds == "nonpositive", 0, np.inf)[:, None]
    energies = np.clip(results.task_energies_kcal_mol(), lower, upper)
    reference = tasks.reference_kcal_mol
    if results.reference is not None:
        reference = energies[:, results.methods.index(results.reference)]
    errors = energies - reference[:, None]
    # Where both values sit on the bound the error is exactly zero, which says nothing of the method's spread.
    errors[errors == 0] = np.nan
    scores = np.zeros_like(errors)
    _, groups, sizes = np.unique(tasks.groups, return_inverse=True, return_counts=True)
    for group in np.flatnonzero(sizes >= _FEWEST_TASKS):
        rows = np.flatnonzero(groups == group)
        for column, sample in enumerate(errors[rows].T):
            known = ~np.isnan(sample)
            if known.sum() >= _FEWEST_TASKS:
                distances = np.abs(sample[known] - np.median(sample[known]))
                floor = _SMALLEST_OUTLIER_KCAL_MOL / RULES["outlier"].threshold
                scores[rows[known], column] = distances / max(_SIGMA_PER_MAD * np.median(distances), floor)
    return scores


def _beside_hartree_fock(methods: tuple[str, ...]) -> list[tuple[int, str | None, int]]:
    """For each method with a basis: its column, its level, and the column of HF in that basis or else in another.

    A functional's level is None.
    """
    names = [MethodName.split(name) for name in methods]
    hf = {name.basis: column for column, name in enumerate(names) if name.wavefunction_level == "hf"}
    return [
        (column, name.wavefunction_level, hf.get(name.basis, min(hf.values())))
        for column, name in enumerate(names)
        if name.basis and hf and name.wavefunction_level != "hf"
    ]


def _anions_and_parents(structures: StructureArrays) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each anion that has a structure with the same atoms and one electron fewer, and that structure."""
    anions = np.flatnonzero(structures.charges < 0)
    if not anions.size:
        return anions, anions
    # A geometry's hash is the wrapping sum of its atoms' hashes, so the order of the atoms does not matter.
    atoms = structures.numbers.astype(np.uint64)
    for axis in structures.coordinates_angstrom.T:
        atoms = (atoms ^ np.rint(axis * 1e6).astype(np.int64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        atoms ^= atoms >> np.uint64(29)
    keys = np.add.reduceat(atoms, structures.offsets[:-1]).view(np.int64) << 12
    keys += structures.charges
    order = np.argsort(keys, kind="stable")
    parents = order[np.searchsorted(keys, keys[anions] + 1, sorter=order).clip(max=len(keys) - 1)]
    found = keys[parents] == keys[anions] + 1
    return anions[found], parents[found]


def _empty(results: Results) -> Table:
    return np.full(results.energies_hartree.shape, np.nan, np.float32)
