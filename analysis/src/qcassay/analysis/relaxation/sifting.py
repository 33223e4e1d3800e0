"""A study after its structures have relaxed: without those that failed, reacted, or fell into another's minimum."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from qcassay.analysis.relaxation.descent import Relaxed
from qcassay.core.bonds import bonded_pairs
from qcassay.core.errors import InputError
from qcassay.core.shapes import same_shape
from qcassay.core.structure import Structure
from qcassay.core.submission import Submission, SubmittedStructure
from qcassay.core.task import Task
from qcassay.core.units import KCAL_MOL_PER_HARTREE

# Two descents into one flat minimum end this far apart at most.
_SAME_ENERGY_HARTREE = 0.03 / KCAL_MOL_PER_HARTREE
_SAME_SHAPE_ANGSTROM = 0.15
_MOST_NAMED = 10


def relaxed_study(
    study: Submission, before: Mapping[str, Structure], ends: Mapping[str, Relaxed]
) -> tuple[Submission, list[str]]:
    """Also notes on what was left out. `before` has the study's structures under their names, in its order."""
    given = {name: replace(each, name=name) for name, each in zip(before, study.structures, strict=False)}
    causes = {
        name: cause for name in given if (cause := ends[name].failure or _changed_bonds(before[name], ends[name]))
    }
    notes = [f"{name} is left out: {cause}." for name, cause in list(causes.items())[:_MOST_NAMED]]
    if len(causes) > _MOST_NAMED:
        notes.append(f"So are {len(causes) - _MOST_NAMED:,} more structures.")

    twins = _twins({name: each for name, each in given.items() if name not in causes}, ends)
    source_of = _sources(given, twins, ends)
    if merged := sum(twin != name for name, twin in twins.items()):
        notes.append(f"{merged:,} of the {len(given):,} structures relaxed to the same minimum as another.")
    tasks = _surviving_tasks(study.tasks, source_of)
    if not source_of or (study.tasks and not tasks):
        raise InputError(" ".join([f"nothing is left to compare after relaxing with {study.optimise}.", *notes]))
    if len(tasks) < len(study.tasks):
        notes.append(f"{len(tasks):,} of the {len(study.tasks):,} tasks are left.")

    needed = {name for task in tasks for name in task.terms}
    structures = [
        replace(given[source], name=name, coordinates_angstrom=ends[source].coordinates_angstrom)
        for name, source in source_of.items()
        if name in needed or not study.tasks
    ]
    return study.model_copy(update={"structures": structures, "tasks": tasks, "optimise": None}), notes


def _changed_bonds(before: Structure, end: Relaxed) -> str | None:
    had, has = bonded_pairs(before), bonded_pairs(replace(before, coordinates_angstrom=end.coordinates_angstrom))
    changes = [
        f"{before.symbols[i]}{i + 1}–{before.symbols[j]}{j + 1} {'broke' if had[i, j] else 'formed'}"
        for i, j in np.argwhere(np.triu(had != has)).tolist()
    ]
    return f"its bonds changed as it relaxed ({', '.join(changes[:4])})" if changes else None


def _twins(sound: Mapping[str, SubmittedStructure], ends: Mapping[str, Relaxed]) -> dict[str, str]:
    """For each structure, the first that ended in the same minimum or its mirror image; that may be itself."""
    firsts, twins = defaultdict[object, list[str]](list), {}
    for name, each in sound.items():
        end, earlier = (
            ends[name],
            firsts[tuple(sorted(each.symbols)), each.charge, each.multiplicity, each.conformer_of],
        )
        for other in earlier:
            if abs(end.energy_hartree - ends[other].energy_hartree) < _SAME_ENERGY_HARTREE and same_shape(
                each.symbols,
                np.array(end.coordinates_angstrom),
                sound[other].symbols,
                np.array(ends[other].coordinates_angstrom),
                _SAME_SHAPE_ANGSTROM,
            ):
                twins[name] = other
                break
        else:
            earlier.append(twins.setdefault(name, name))
    return twins


def _sources(
    given: Mapping[str, SubmittedStructure], twins: Mapping[str, str], ends: Mapping[str, Relaxed]
) -> dict[str, str]:
    """For each name that lives on, the structure whose minimum it gets. A molecule's names go from its lowest up."""
    sources, molecules = {}, defaultdict(list)
    for name, each in given.items():
        if each.conformer_of:
            molecules[each.conformer_of].append(name)
        elif name in twins:
            sources[name] = twins[name]
    for names in molecules.values():
        distinct = [name for name in names if twins.get(name) == name]
        sources |= zip(names, sorted(distinct, key=lambda name: ends[name].energy_hartree), strict=False)
    return sources


def _surviving_tasks(tasks: list[Task], source_of: Mapping[str, str]) -> list[Task]:
    """Not those that lost a structure, that cancel to nothing, or that became another task."""
    kept: dict[object, Task] = {}
    for task in tasks:
        if not task.terms.keys() <= source_of.keys():
            continue
        terms: defaultdict[str, float] = defaultdict(float)
        for name, coefficient in task.terms.items():
            terms[source_of[name]] += coefficient
        if any(terms.values()):
            kept.setdefault((frozenset(terms.items()), task.reference_kcal_mol), task)
    return list(kept.values())
