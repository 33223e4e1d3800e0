"""A method's calculation, from those of its models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qcassay.core.calculation import Calculation
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure, Vectors, as_vectors
from qcassay.methods.counterpoise import View, corrections
from qcassay.methods.engine import Model
from qcassay.methods.method import Method

# Models' calculations, by their structure and the model's name.
Parts = Mapping[tuple[Structure, str], Calculation]


class Summand(NamedTuple):
    weight: float
    model: Model
    view: View


def summands(method: Method, structure: Structure) -> list[Summand]:
    """An `InputError` where a counterpoise correction cannot tell the fragments."""
    whole = View(1, structure, tuple(range(len(structure.symbols))))
    return [
        Summand(term.weight * view.sign, term.model, view)
        for term in method.terms
        for view in (whole, *(corrections(structure) if term.is_counterpoised else ()))
    ]


def add_up(method: Method, structure: Structure, known: Parts) -> Calculation:
    """It has every flag of its parts, and fails if one of them has failed."""
    if not method.is_sum:
        return known[structure, method.name]
    try:
        terms = summands(method, structure)
    except InputError as error:
        return Calculation.failed(method.name, structure, str(error))
    parts = [known[term.view.structure, term.model.name] for term in terms]
    seconds = sum(part.cpu_seconds for term, part in zip(terms, parts, strict=True) if not _is_included(term, terms))
    flags = tuple({flag.name: flag for part in parts for flag in part.flags}.values())
    on_whole = [known[structure, model.name] for model in method.models]
    if failure := _failure(parts) or _disagreement(on_whole):
        return replace(Calculation.failed(method.name, structure, failure, seconds), flags=flags)

    weights = np.array([term.weight for term in terms])
    dipoles = [part.dipole_debye for part in parts]
    main = [part for part in on_whole if part.multiplicity is not None][-1:] or on_whole
    listed = [
        [term.weight, part.method, " ".join(term.view.structure.symbols), part.energy_hartree]
        if term.view.structure is not structure
        else [term.weight, part.method, part.energy_hartree]
        for term, part in zip(terms, parts, strict=True)
    ]
    return Calculation(
        method=method.name,
        charge=structure.charge,
        multiplicity=main[0].multiplicity,
        energy_hartree=float(weights @ np.array([part.energy_hartree for part in parts])),
        cpu_seconds=seconds,
        flags=flags,
        gradient_hartree_per_angstrom=_gradient(terms, parts),
        dipole_debye=None if None in dipoles else as_vectors([weights @ np.array(dipoles)])[0],
        provenance=main[0].provenance | {"terms": listed},
    )


def _is_included(term: Summand, terms: Sequence[Summand]) -> bool:
    """Whether its work is part of another's, as MP2's is of CCSD's."""
    return any(other.view == term.view and other.model.includes(term.model) for other in terms)


def _failure(parts: Sequence[Calculation]) -> str | None:
    return next((f"{part.method}: {part.failure}" for part in parts if part.failure), None)


def _disagreement(parts: Sequence[Calculation]) -> str | None:
    spins = {part.multiplicity: part.method for part in parts if part.multiplicity is not None}
    if len(spins) < 2:
        return None
    found = ", ".join(f"{multiplicity} by {method}" for multiplicity, method in spins.items())
    return f"its parts find different multiplicities ({found}); state the one that is meant"


def _gradient(terms: Sequence[Summand], parts: Sequence[Calculation]) -> Vectors | None:
    total = np.zeros((len(terms[0].view.atoms), 3))
    for term, part in zip(terms, parts, strict=True):
        if part.gradient_hartree_per_angstrom is None:
            return None
        total[list(term.view.atoms)] += term.weight * np.array(part.gradient_hartree_per_angstrom)
    return as_vectors(total)
