"""QCSchema molecules in JSON: one, a list of them, or the molecule of an input or a result."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from ase.data import atomic_numbers

from qcassay.core.readers.geometry import Geometry, LineError, element, fragments_from, ghost, whole_number
from qcassay.core.readers.stated_units import angstroms_per, stated_units
from qcassay.core.readers.xyz_comment import stated_state
from qcassay.core.structure import Fragment


def qcschema_geometries(text: str) -> Iterator[Geometry]:
    try:
        document = json.loads(text)
        for item in document if isinstance(document, list) else [document]:
            yield _geometry(item.get("final_molecule", item.get("molecule", item)) if isinstance(item, dict) else item)
    except json.JSONDecodeError as error:
        raise LineError(error.lineno, f"not valid JSON ({error.msg})") from None
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise LineError(1, f"not a QCSchema molecule that can be used: {error}") from None


def _geometry(molecule: Any) -> Geometry:
    labels = molecule.get("symbols", molecule.get("atomic_numbers")) if isinstance(molecule, dict) else None
    if labels is None or "geometry" not in molecule:
        raise ValueError("it needs 'symbols' and 'geometry'")
    fields = {key.lower(): value for key, value in molecule.items() if value is not None}
    real = fields.get("real") or [True] * len(labels)
    if len(real) != len(labels):
        raise ValueError(f"'real' has {len(real)} values for {len(labels)} atoms")
    labels = [str(label).strip() for label in labels]
    symbols = [element(label if is_real else ghost(label)) for label, is_real in zip(labels, real, strict=True)]
    positions = np.array(molecule["geometry"], dtype=float)
    if positions.size != 3 * len(symbols):
        raise ValueError(f"{len(symbols)} symbols need {3 * len(symbols)} coordinates, not {positions.size}")
    # The schema has only bohr, but files written by hand name other units.
    units = stated_units({key: value for key, value in fields.items() if isinstance(value, str)})
    angstrom = positions.reshape(-1, 3) * angstroms_per(units.length or "bohr")
    charge, multiplicity = _state(fields, sum(atomic_numbers.get(symbol, 0) for symbol in symbols))
    return Geometry(
        1, symbols, angstrom.tolist(), charge, multiplicity, notes=units.notes, fragments=_fragments(fields, real)
    )


def _fragments(fields: dict[str, Any], real: list[bool]) -> tuple[Fragment, ...]:
    """Only where each has its charge, and none is of ghosts."""
    atoms, charges = fields.get("fragments") or (), fields.get("fragment_charges") or [None]
    if None in charges or not all(real) or len(atoms) < 2:
        return ()
    return fragments_from([list(map(int, each)) for each in atoms], charges, fields.get("fragment_multiplicities"))


def _state(fields: dict[str, Any], protons: int) -> tuple[int | None, int | None]:
    """What the molecule does not state follows from its fragments, whose spins add."""
    charge, multiplicity = stated_state(fields, protons)
    charges, multiplicities = (fields.get(f"fragment_{key}") or [None] for key in ("charges", "multiplicities"))
    if any(each is not None for each in charges):
        total = whole_number(sum(map(float, filter(None, charges))), "sum of the fragments' charges")
        if charge not in (None, total) and None not in charges:
            raise ValueError(f"the fragments' charges sum to {total:+d}, but the molecule's is {charge:+d}")
        charge = total if charge is None else charge
    if multiplicity is None and None not in multiplicities:
        multiplicity = 1 + sum(whole_number(each, "multiplicity") - 1 for each in multiplicities)
    return charge, multiplicity
