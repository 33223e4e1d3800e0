"""The labels in a file of training data: which they are, and their conversion to our units."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcassay.core.conventions import DataConventions
from qcassay.core.errors import InputError
from qcassay.core.readers.dipoles import Dipoles
from qcassay.core.readers.label_keys import (
    choose_derivative,
    choose_energy,
    derivative_kind,
    units_in_key,
    unused_keys_note,
)
from qcassay.core.readers.stated_units import StatedUnits, angstroms_per, units_per_hartree
from qcassay.core.training import TrainingData


class Keys(NamedTuple):
    energy: str | None
    derivative: str | None
    notes: list[str]


def choose_keys(numbers: Collection[str], vectors: Collection[str], given: DataConventions) -> Keys:
    """`numbers` are the keys with a number for each frame, and `vectors` those with a vector for each atom."""
    try:
        energy = choose_energy(numbers, given.energy_key, given.derivative_key)
    except InputError as error:
        raise InputError(f"{error}; set the energy key") from None
    if given.derivatives == "none":
        return Keys(energy, None, [] if given.energy_key else unused_keys_note([energy], numbers, ()))
    derivative = choose_derivative(vectors, energy or "energy", numbers, given.derivative_key)
    notes = [] if given.energy_key and derivative else unused_keys_note([energy, derivative], numbers, vectors)
    if vectors and not derivative and not notes:
        notes = [f"no derivatives are read; if {' or '.join(map(repr, vectors))} holds them, set the derivative key"]
    return Keys(energy, derivative, notes)


@dataclass(frozen=True)
class Written:
    """A file's labels as they stand, with the units that it states or its format implies."""

    symbols: tuple[str, ...]
    coordinates_angstrom: NDArray[np.float64]
    energies: NDArray[np.float64]
    derivatives: NDArray[np.float64] | None
    derivative_key: str
    units: StatedUnits
    charge: int | None
    multiplicity: int | None
    notes: list[str]
    dipoles: Dipoles | None = None

    def converted(self, given: DataConventions, name: str) -> TrainingData:
        if not (unit := given.energy_unit or self.units.energy):
            raise InputError("neither the file nor its format says what unit its energies have; set the energy unit")
        charge = self.charge if given.charge is None else given.charge
        # The file's multiplicity belongs to the file's charge.
        multiplicity = given.multiplicity or (self.multiplicity if self.charge in (None, charge) else None)
        dipoles = None if given.dipole_unit == "none" else self.dipoles
        return TrainingData(
            self.symbols,
            self.coordinates_angstrom,
            self.energies / units_per_hartree(unit),
            self._gradients_hartree_per_angstrom(given, unit),
            charge or 0,
            multiplicity,
            tuple(f"{name}: {note}" for note in dict.fromkeys([*self.notes, *self.units.notes])),
            dipoles_debye=dipoles.in_debye(given.dipole_unit) if dipoles else None,
            assumed_dipole_unit=dipoles.usual_unit
            if dipoles and not (given.dipole_unit or dipoles.stated_unit)
            else None,
        )

    def _gradients_hartree_per_angstrom(self, given: DataConventions, unit: str) -> NDArray[np.float64] | None:
        if self.derivatives is None or given.derivatives == "none":
            return None
        if not (kind := given.derivatives or derivative_kind(self.derivative_key)):
            raise InputError(f"{self.derivative_key!r} could hold forces or gradients; set the derivatives to one")
        in_key = {f"derivative_{quantity}": unit for quantity, unit in units_in_key(self.derivative_key).items()}
        stated = replace(self.units, **in_key, notes=())
        energy = given.derivative_energy_unit or stated.derivative_energy or unit
        length = given.derivative_length_unit or stated.derivative_length or given.length_unit or stated.length
        scale = units_per_hartree(energy) * angstroms_per(length or "angstrom")
        return self.derivatives / (-scale if kind == "forces" else scale)
