"""QCSchema molecules in JSON: one, a list of them, or the `molecule` of an input or a result."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from qcassay.core.readers.geometry import Geometry, LineError, element, whole_number
from qcassay.core.units import ANGSTROM_PER_BOHR


def qcschema_geometries(text: str) -> Iterator[Geometry]:
    try:
        document = json.loads(text)
        for item in document if isinstance(document, list) else [document]:
            yield _geometry(item.get("molecule", item) if isinstance(item, dict) else item)
    except json.JSONDecodeError as error:
        raise LineError(error.lineno, f"not valid JSON ({error.msg})") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise LineError(1, f"not a QCSchema molecule that can be used: {error}") from None


def _geometry(molecule: Any) -> Geometry:
    if not isinstance(molecule, dict) or not {"symbols", "geometry"} <= molecule.keys():
        raise ValueError("it needs 'symbols' and 'geometry'")
    if not all(molecule.get("real") or ()):
        raise ValueError("it has ghost atoms")
    charge, multiplicity = (
        None if (value := molecule.get(f"molecular_{key}")) is None else whole_number(value, key)
        for key in ("charge", "multiplicity")
    )
    symbols = [element(str(symbol).strip()) for symbol in molecule["symbols"]]
    bohr = np.array(molecule["geometry"], dtype=float)
    if bohr.size != 3 * len(symbols):
        raise ValueError(f"{len(symbols)} symbols need {3 * len(symbols)} coordinates, not {bohr.size}")
    return Geometry(1, symbols, (bohr.reshape(-1, 3) * ANGSTROM_PER_BOHR).tolist(), charge, multiplicity)
