"""What one frame of an XYZ file states, on its comment line and in its columns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from ase.data import atomic_numbers
from numpy.typing import NDArray

from qcassay.core.readers.cells import PERIODIC, out_of_box
from qcassay.core.readers.geometry import fragments_from, number, whole_number
from qcassay.core.readers.label_keys import units_in_key
from qcassay.core.readers.stated_units import StatedUnits, stated_units
from qcassay.core.readers.xyz_comment import comment_energy, comment_fields, comment_state, says_bohr
from qcassay.core.structure import Fragment

# Partial charges are printed with few digits, so their sum is this close to the whole charge at best.
_ROUNDING = 0.05
_ONE_NUMBER = re.compile(r"\s*[-+−]?(?:[\d.,]+(?:[ed][-+]?\d+)?|nan|inf)\s*", re.IGNORECASE)
_EXTENDED = {"properties", "lattice", "pbc"}


class State(NamedTuple):
    """Each is None where the frame does not state it."""

    charge: int | None
    multiplicity: int | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class XyzFrame:
    """`columns` is (atoms, k): x, y and z as written, then every further number on the atoms' lines.

    `declared` has the place in `columns` of each numeric property that the comment declares, such as `forces`.
    """

    line: int
    comment: str
    symbols: tuple[str, ...]
    columns: NDArray[np.float64]
    declared: Mapping[str, slice]

    @cached_property
    def fields(self) -> dict[str, str]:
        return comment_fields(self.comment)

    @property
    def numbers(self) -> list[int]:
        return [atomic_numbers.get(symbol, 0) for symbol in self.symbols]

    @property
    def number_keys(self) -> list[str]:
        """The keys of the fields that hold one number."""
        return [key for key, value in self.fields.items() if _ONE_NUMBER.fullmatch(value)]

    @property
    def extended(self) -> bool:
        return not _EXTENDED.isdisjoint(self.fields)

    @cached_property
    def units(self) -> StatedUnits:
        units = stated_units(self.fields)
        return replace(units, length="bohr") if not units.length and says_bohr(self.comment) else units

    @property
    def periodic(self) -> tuple[bool, ...]:
        """For each cell vector. In extended XYZ a lattice alone means periodic."""
        return _three_flags(self.fields.get("pbc", "T" if "lattice" in self.fields else "F"))

    def column(self, name: str) -> NDArray[np.float64] | None:
        """A declared property, as (atoms, width)."""
        return self.columns[:, self.declared[name.lower()]] if name.lower() in self.declared else None

    def positions_angstrom(self, angstroms_per_unit: float) -> NDArray[np.float64]:
        positions = self.columns[:, :3] * angstroms_per_unit
        if not any(self.periodic):
            return positions
        lattice = np.array([number(word) for word in re.findall(r"[^\s,\[\]{}]+", self.fields.get("lattice", ""))])
        if lattice.size not in (3, 9):
            raise ValueError(PERIODIC)
        cell = lattice.reshape(3, 3) if lattice.size == 9 else np.diag(lattice)
        return out_of_box(positions, cell * angstroms_per_unit, self.periodic)

    def energy(self, key: str | None) -> tuple[float, str | None] | None:
        """The energy under this key or a usual name, with its unit if the file or its format gives one."""
        if not (stated := comment_energy(self.comment, key)):
            return None
        unit = stated[1] or units_in_key(key or "").get("energy") or self.units.energy
        return stated[0], unit or ("ev" if self.extended else None)

    def fragments(self) -> tuple[Fragment, ...]:
        """From `fragment_atoms="3 1" fragment_charges="0 -1"`: so many atoms in turn, with these charges."""
        counts, charges, spins = (
            self.fields.get(f"fragment_{key}", "").replace(",", " ").split()
            for key in ("atoms", "charges", "multiplicities")
        )
        if not counts:
            return ()
        ends = list(accumulate(whole_number(count, "count of atoms") for count in counts))
        if ends[-1] != len(self.symbols) or ends != sorted(set(ends)) or ends[0] < 1:
            raise ValueError(f"fragment_atoms must be counts that sum to {len(self.symbols)}")
        return fragments_from([range(*span) for span in pairwise([0, *ends])], charges, spins)

    def state(self) -> State:
        """The comment's, or else the sums of the atoms' charges and moments, which is how ASE keeps a state."""
        protons = sum(self.numbers)
        charge, multiplicity = comment_state(self.comment, self.fields, protons)
        notes = []
        for name, total in self._totals("charge"):
            if charge is None and _is_whole(total):
                charge = round(total)
            elif abs(total - (charge or 0)) > _ROUNDING:
                notes.append(f"the column {name!r} sums to {total:+.1f}, but the charge is taken as {charge or 0}")
        for name, total in self._totals("magmom"):
            unpaired = abs(round(total))
            if multiplicity is None and _is_whole(total) and (protons - (charge or 0) - unpaired) % 2 == 0:
                multiplicity = unpaired + 1
            elif multiplicity != unpaired + 1:
                notes.append(f"the column {name!r} sums to {total:.1f}, which is not taken as the spin")
        if charge is None:
            notes += [
                f"the field {key}={value!r:.40} is not taken as the charge; state that as charge=…"
                for key, value in self.fields.items()
                if (key == "q" or "charge" in key) and re.fullmatch(r"[-+]?[1-9](\.0*)?", value)
            ]
        return State(charge, multiplicity, tuple(notes))

    def _totals(self, word: str) -> list[tuple[str, float]]:
        """The sum of each column with this word in its name. One of zeros only fills a place."""
        columns = {name: self.columns[:, place] for name, place in self.declared.items() if word in name}
        return [
            (name, float(column.sum()))
            for name, column in columns.items()
            if column.shape[1] == 1 and column.any() and np.isfinite(column).all() and "nuclear" not in name
        ]


@lru_cache(maxsize=64)
def _three_flags(written: str) -> tuple[bool, ...]:
    """From `T T F`, `[true, true, false]` or one flag for all."""
    flags = re.findall(r"[A-Z]+|\d", written.upper())
    return tuple(flag[0] in "T1" for flag in (flags * 3)[:3])


def _is_whole(total: float) -> bool:
    return abs(total - round(total)) < _ROUNDING
