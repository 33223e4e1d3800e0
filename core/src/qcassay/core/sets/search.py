"""Finding benchmark tasks: by words, kind, elements and size, or by their likeness to a user's structures."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from qcassay.core.bonds import bonded_pairs
from qcassay.core.errors import InputError
from qcassay.core.readers.geometry import element
from qcassay.core.sets.catalogue import Catalogue, SetTask
from qcassay.core.structure import Structure

Fingerprint = Counter[tuple[str, ...]]

# An ion or a radical is other chemistry than a neutral closed shell with the same bonds.
_OTHER_STATE = 0.5
# One metal atom decides which methods work, however many carbons stand around it.
_METAL_IN_ONE = 0.1
# The conformers of a molecule are alike, so a few of them say all that the rest would.
_MOST_OF_A_KIND = 3


@dataclass(frozen=True)
class SetSummary:
    """`tasks`, `elements` and `atoms` (the fewest and the most) are of those chosen among its `of_tasks`."""

    name: str
    kind: str
    description: str
    theory: str
    tasks: int
    of_tasks: int
    elements: list[str]
    atoms: tuple[int, int]


@dataclass(frozen=True)
class Suggestion:
    """`likeness` runs from 0 to 1, and is that of the task's largest structure to the nearest of the user's."""

    task: str
    set: str
    formula: str
    likeness: float


def search(
    catalogue: Catalogue, words: Sequence[str], kind: str | None, elements: Iterable[str], most_atoms: int | None
) -> list[SetTask]:
    """Words that all name sets choose just those. Otherwise a set must have each word in its name, kind or text."""
    sets = list(catalogue.sets.values())
    asked = {word.lower() for word in words}
    if asked and asked <= {name.lower() for name in (*catalogue.sets, *catalogue.left_out)}:
        tasks = catalogue.chosen(words)
    else:
        texts = {each.name: f"{each.name} {each.kind} {each.description}".lower() for each in sets}
        tasks = [task for task in catalogue.tasks if all(word in texts[task.set] for word in asked)]
    kinds = sorted({each.kind for each in sets})
    if kind and not (kinds := [each for each in kinds if each.lower().startswith(kind.lower())]):
        raise InputError(f"no kind of set is called {kind!r}; there are {', '.join(sorted({s.kind for s in sets}))}")
    try:
        allowed = {element(word) for text in elements for word in re.findall(r"[^\s,]+", text)}
    except ValueError as error:
        raise InputError(f"{error}; separate elements with commas, as in C,H,O") from None
    return [
        task
        for task in tasks
        if catalogue.sets[task.set].kind in kinds
        and (not allowed or allowed.issuperset(task.elements))
        and task.atoms <= (most_atoms or task.atoms)
    ]


def summaries(catalogue: Catalogue, tasks: Iterable[SetTask]) -> list[SetSummary]:
    sizes, by_set = Counter(task.set for task in catalogue.tasks), defaultdict(list)
    for task in tasks:
        by_set[task.set].append(task)
    return [
        SetSummary(
            **vars(each),
            tasks=len(chosen),
            of_tasks=sizes[name],
            elements=sorted({symbol for task in chosen for symbol in task.elements}),
            atoms=(min(task.atoms for task in chosen), max(task.atoms for task in chosen)),
        )
        for name, each in catalogue.sets.items()
        if (chosen := by_set[name])
    ]


def most_alike(
    catalogue: Catalogue, tasks: Iterable[SetTask], structures: Iterable[Structure], count: int
) -> list[Suggestion]:
    """The most alike first, by Tanimoto's measure on the counts of atoms, bonds and atoms with their neighbours."""
    own = {(_Character.of(each), frozenset(_fingerprint(each).items())) for each in structures}
    prints = [(character, Counter(dict(items))) for character, items in own]

    @cache
    def compared(species: str) -> tuple[str, float]:
        structure = catalogue.structure(species)
        character, theirs = _Character.of(structure), _fingerprint(structure)
        scores = (_tanimoto(theirs, ours) * character.likeness(other) for other, ours in prints)
        return structure.formula, max(scores)

    found = [
        Suggestion(task.name, task.set, *compared(max(task.terms, key=lambda name: catalogue.xyz[name].count("\n"))))
        for task in tasks
    ]
    seen: Counter[tuple[str, str, float]] = Counter()
    varied = []
    for each in sorted(found, key=lambda each: -each.likeness):
        seen[kind := (each.set, each.formula, each.likeness)] += 1
        if each.likeness and seen[kind] <= _MOST_OF_A_KIND:
            varied.append(each)
    return varied[:count]


@dataclass(frozen=True)
class _Character:
    """What the counts of atoms and bonds do not show."""

    charge_sign: int
    is_open_shell: bool
    has_metal: bool

    @classmethod
    def of(cls, structure: Structure) -> Self:
        is_open_shell = (structure.multiplicity or 1 + structure.electrons % 2) > 1
        return cls(int(np.sign(structure.charge)), is_open_shell, structure.has_open_d_or_f_shell)

    def likeness(self, other: Self) -> float:
        same_state = (self.charge_sign, self.is_open_shell) == (other.charge_sign, other.is_open_shell)
        return (1 if same_state else _OTHER_STATE) * (1 if self.has_metal == other.has_metal else _METAL_IN_ONE)


def _fingerprint(structure: Structure) -> Fingerprint:
    """Hydrogen counts only as a neighbour, or there would be little else."""
    symbols, found = np.array(structure.symbols), Fingerprint()
    for symbol, bonded in zip(structure.symbols, bonded_pairs(structure), strict=True):
        neighbours = sorted(symbols[bonded].tolist())
        if symbol != "H" or set(neighbours) <= {"H"}:
            found.update([(symbol,), (symbol, "among", *neighbours)])
            found.update((symbol, other) for other in set(neighbours))
    return found


def _tanimoto(first: Fingerprint, second: Fingerprint) -> float:
    shared = (first & second).total()
    return shared / (first.total() + second.total() - shared)
