"""Writing extended XYZ, in the units that ASE expects of it."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qcassay.core.units import DEBYE_PER_E_ANGSTROM, EV_PER_HARTREE


def format_frame(
    symbols: Sequence[str],
    coordinates_angstrom: ArrayLike,
    energy_hartree: float | None = None,
    gradient_hartree_per_angstrom: ArrayLike | None = None,
    **info: str | float | None,
) -> str:
    """One frame, with `energy` in eV and `forces` in eV/Å. Each item of `info` but None joins the comment line."""
    columns = np.asarray(coordinates_angstrom, dtype=float)
    properties = "species:S:1:pos:R:3"
    if gradient_hartree_per_angstrom is not None:
        columns = np.hstack([columns, -EV_PER_HARTREE * np.asarray(gradient_hartree_per_angstrom)])
        properties += ":forces:R:3"
    fields = {"energy": None if energy_hartree is None else float(energy_hartree) * EV_PER_HARTREE, **info}
    comment = "".join(f" {key}={_value(value)}" for key, value in fields.items() if value is not None)
    row = "%-2s" + " %16.10f" * columns.shape[1] + "\n"
    atoms = "".join(row % (symbol, *numbers) for symbol, numbers in zip(symbols, columns.tolist(), strict=True))
    return f'{len(symbols)}\nProperties={properties}{comment} pbc="F F F"\n{atoms}'


def dipole_fields(dipole_debye: ArrayLike | None) -> dict[str, Any]:
    """For `format_frame`. A dipole of NaN is written as that, since a file's first frame names its fields."""
    if dipole_debye is None:
        return {}
    components = np.asarray(dipole_debye) / DEBYE_PER_E_ANGSTROM
    return {"dipole": " ".join(f"{each:.9g}" for each in components), "dipole_unit": "e*angstrom"}


def _value(value: str | float) -> str:
    return json.dumps(" ".join(value.split()), ensure_ascii=False) if isinstance(value, str) else str(value)
