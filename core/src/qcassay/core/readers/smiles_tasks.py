"""Tasks from SMILES: the gaps between a molecule's conformers, and reaction energies."""

from collections.abc import Callable, Iterable

from qcassay.core.conformers import conformer_name
from qcassay.core.faults import Faults
from qcassay.core.readers.smiles import Entry, conformers, parse_entry, short_name
from qcassay.core.structure import Structure
from qcassay.core.task import Task

# A force field's order is rough, so a reaction's species starts from several conformers and keeps the lowest.
_CANDIDATES_OF_A_SPECIES = 3


class SmilesStudy:
    """`molecule_of` has the molecule of each of the `structures`, which are named `ethanol#1` from the lowest up."""

    def __init__(self, most_conformers: int, faults: Faults, note: Callable[[str], None]) -> None:
        self._most, self._faults, self._note = most_conformers, faults, note
        self.structures: dict[str, Structure] = {}
        self.molecule_of: dict[str, str] = {}
        self.tasks: list[Task] = []
        self._names: dict[str, str] = {}

    def read(self, lines: Iterable[tuple[str, str]]) -> None:
        """Each line comes with its place, for messages. Nothing is embedded while any line is faulty."""
        entries: dict[frozenset[tuple[str, int]], tuple[str, Entry]] = {}
        for place, text in lines:
            with self._faults.gathering(place):
                entry = parse_entry(1, text)
                if (earlier := entries.setdefault(frozenset(entry.terms.items()), (place, entry))[1]) is not entry:
                    self._note(f"{place}{entry.name} is the same as {earlier.name}, and is left out")
                for doubt in entry.notes:
                    self._note(place + doubt)
        if self._faults:
            return
        for place, entry in sorted(entries.values(), key=lambda each: each[1].is_reaction):
            with self._faults.gathering(place):
                (self._add_reaction if entry.is_reaction else self._add_molecule)(entry)

    def _add_molecule(self, entry: Entry) -> None:
        lowest, *others = self._embed(next(iter(entry.terms)), entry.name, self._most)
        self.tasks += [Task(name, {name: 1.0, lowest: -1.0}, group="conformers") for name in others]
        if not others:
            self._note(f"{entry.name} has only one conformer, so it gives no task")

    def _add_reaction(self, entry: Entry) -> None:
        for smiles in [smiles for smiles in entry.terms if smiles not in self._names]:
            self._embed(smiles, short_name(smiles), _CANDIDATES_OF_A_SPECIES)
        terms = {conformer_name(self._names[smiles], 1): float(count) for smiles, count in entry.terms.items()}
        self.tasks.append(Task(entry.name, terms, group="reactions"))

    def _embed(self, smiles: str, name: str, most: int) -> list[str]:
        if name in self._names.values():
            name = short_name(f"{name} ({smiles})")
        self._names[smiles] = name
        found = {
            conformer_name(name, number): Structure.checked(
                each.symbols, each.coordinates_angstrom, each.charge or 0, each.multiplicity
            )
            for number, each in enumerate(conformers(smiles, most), 1)
        }
        self.structures |= found
        self.molecule_of |= dict.fromkeys(found, name)
        return list(found)
