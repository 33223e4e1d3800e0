"""A method's calculation, from those of its models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from qcassay.core.calculation import Calculation
from qcassay.core.structure import Structure, as_vectors
from qcassay.methods.method import Method, outermost

# Models' calculations, by their structure and the model's name.
Parts = Mapping[tuple[Structure, str], Calculation]


def add_up(method: Method, structure: Structure, known: Parts) -> Calculation:
    """It has every flag of its parts, and fails if one of them has failed."""
    if not method.is_sum:
        return known[structure, method.name]
    parts = [known[structure, model.name] for model in method.models]
    seconds = sum(known[structure, model.name].cpu_seconds for model in outermost(method.models))
    flags = tuple({flag.name: flag for part in parts for flag in part.flags}.values())
    if failure := _failure(parts):
        return replace(Calculation.failed(method.name, structure, failure, seconds), flags=flags)

    weights = np.array([term.weight for term in method.terms])
    gradient = _weighted(weights, [part.gradient_hartree_per_angstrom for part in parts])
    dipole = _weighted(weights, [part.dipole_debye for part in parts])
    terms = [[weight, part.method, part.energy_hartree] for weight, part in zip(weights.tolist(), parts, strict=True)]
    electronic = [part for part in parts if part.multiplicity is not None] or parts
    return Calculation(
        method=method.name,
        charge=structure.charge,
        multiplicity=electronic[-1].multiplicity,
        energy_hartree=float(weights @ np.array([part.energy_hartree for part in parts])),
        cpu_seconds=seconds,
        flags=flags,
        gradient_hartree_per_angstrom=None if gradient is None else as_vectors(gradient),
        dipole_debye=None if dipole is None else as_vectors([dipole])[0],
        provenance=electronic[-1].provenance | {"terms": terms},
    )


def _failure(parts: Sequence[Calculation]) -> str | None:
    if failed := next((part for part in parts if part.failure), None):
        return f"{failed.method}: {failed.failure}"
    spins = {part.multiplicity: part.method for part in parts if part.multiplicity is not None}
    if len(spins) > 1:
        found = ", ".join(f"{multiplicity} by {method}" for multiplicity, method in spins.items())
        return f"its parts find different multiplicities ({found}); state the one that is meant"
    return None


def _weighted(weights: np.ndarray, values: Sequence[object]) -> np.ndarray | None:
    return None if None in values else np.tensordot(weights, np.array(values), axes=1)
