"""Training data in a NumPy archive, laid out as rMD17, sGDML or PhysNet do."""

from dataclasses import replace

import numpy as np
from ase.data import chemical_symbols
from numpy.typing import NDArray

from qcassay.core.conventions import DataConventions
from qcassay.core.errors import InputError
from qcassay.core.readers.cells import IN_A_BOX, out_of_box
from qcassay.core.readers.dipoles import Dipoles, choose_dipole, stated_dipole_unit
from qcassay.core.readers.label_keys import units_in_key
from qcassay.core.readers.stated_units import angstroms_per, stated_units
from qcassay.core.readers.written import Written, choose_keys
from qcassay.core.readers.xyz_comment import stated_state

_ATOMIC_NUMBERS = ("nuclear_charges", "z", "atomic_numbers", "numbers")
_COORDINATES = ("coords", "r", "positions", "coordinates", "pos")
_LAYOUTS_IN_KCAL_MOL = ({"nuclear_charges", "coords", "energies"}, {"z", "R", "E"})


def from_arrays(arrays: dict[str, np.ndarray], given: DataConventions) -> Written:
    numeric = {key.lower(): np.asarray(a, dtype=float) for key, a in arrays.items() if a.dtype.kind in "iuf" and a.size}
    texts = {key.lower(): _text(a) for key, a in arrays.items() if a.dtype.kind in "SU" and a.size == 1}
    units = stated_units(texts)
    numbers = _atomic_numbers(numeric.pop(_first(_ATOMIC_NUMBERS, numeric)))
    coordinates = numeric.pop(_first(_COORDINATES, numeric))
    if coordinates.shape[1:] != (len(numbers), 3):
        raise InputError(f"the coordinates have shape {coordinates.shape}, not (frames, {len(numbers)}, 3)")

    for_frames = [key for key, array in numeric.items() if array.size == len(coordinates)]
    keys = choose_keys(for_frames, [key for key, array in numeric.items() if array.ndim == 3], given)
    if not keys.energy:
        raise InputError(f"it has no array named energies or E with a number for each of its {len(coordinates)} frames")
    usual = "kcal/mol" if any(layout <= arrays.keys() for layout in _LAYOUTS_IN_KCAL_MOL) else None
    units = replace(units, energy=units_in_key(keys.energy).get("energy") or units.energy or usual)

    triples = [key for key, array in numeric.items() if array.shape == (len(coordinates), 3)]
    dipole_key, dipole_notes = choose_dipole(triples, keys.energy)
    scale = angstroms_per(given.length_unit or units.length or "angstrom")
    coordinates, notes = coordinates * scale, [*keys.notes, *dipole_notes]
    try:
        if "lattice" in numeric:
            # sGDML keeps the cell's vectors as columns.
            cell = numeric["lattice"].reshape(3, 3).T * scale
            coordinates, notes = np.array([out_of_box(frame, cell) for frame in coordinates]), [*notes, IN_A_BOX]
        charge, multiplicity = stated_state(_molecular_values(numeric, len(coordinates)), sum(numbers))
    except ValueError as error:
        raise InputError(str(error)) from None
    return Written(
        symbols=tuple(chemical_symbols[number] for number in numbers),
        coordinates_angstrom=coordinates,
        energies=numeric[keys.energy].ravel(),
        derivatives=numeric[keys.derivative] if keys.derivative else None,
        derivative_key=keys.derivative or "",
        units=units,
        charge=charge,
        multiplicity=multiplicity,
        notes=notes,
        dipoles=Dipoles(numeric[dipole_key], stated_dipole_unit(dipole_key, texts), "e*angstrom")
        if dipole_key
        else None,
    )


def _text(array: np.ndarray) -> str:
    value = array.item()
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _first(names: tuple[str, ...], arrays: dict[str, NDArray[np.float64]]) -> str:
    if not (found := [name for name in names if name in arrays]):
        raise InputError(f"it has no numeric array named {' or '.join(names)}")
    return found[0]


def _atomic_numbers(array: NDArray[np.float64]) -> list[int]:
    """Given once, or again for each frame."""
    rows = np.atleast_2d(array)
    if rows.ndim != 2 or (rows != rows[0]).any() or not np.isin(rows[0], range(1, len(chemical_symbols))).all():
        raise InputError("its nuclear charges are not one list of atomic numbers, the same in every frame")
    return rows[0].astype(int).tolist()


def _molecular_values(arrays: dict[str, NDArray[np.float64]], frames: int) -> dict[str, object]:
    """Each array of one number, given once or for each frame. PhysNet's Q is the charge."""
    values: dict[str, object] = {}
    for key, array in arrays.items():
        if array.size in (1, frames):
            same = (array == array.flat[0]).all()
            values["charge" if key in ("q", "charges") else key] = array.item(0) if same else "one for each frame"
    return values
