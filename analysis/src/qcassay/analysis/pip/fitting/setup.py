"""Everything that is decided before a fit starts: symmetry, variables, candidate terms, memory and time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from ase.data import atomic_numbers
from numpy.typing import NDArray

from qcassay.analysis.pip.basis.local import SHRINK, TermCosts, local_basis
from qcassay.analysis.pip.basis.resizing import augmented, pruned
from qcassay.analysis.pip.basis.terms import Basis, full_basis
from qcassay.analysis.pip.fitting import resources
from qcassay.analysis.pip.fitting.checks import check_data
from qcassay.analysis.pip.fitting.design import Design, Weights, standardised
from qcassay.analysis.pip.fitting.solvers import Solver, StreamedQR
from qcassay.analysis.pip.kernel.definition import Variables
from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.potential.bonds import find_symmetry
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.analysis.potential.symmetry import Symmetry, from_string
from qcassay.core.errors import InputError
from qcassay.core.structure import hill_formula
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR

DEFAULT_RANGE_ANGSTROM = 2.0
DEFAULT_GRADIENT_ANGSTROM = 1 / 3
PAPER_RANGE_BOHR = 2.0


@dataclass(frozen=True, eq=False)
class Setup:
    """Each of `sizes`, a leading part of the design's basis, is tried with each of `ridges`. Both rise."""

    data: TrainingData
    options: FitOptions
    symmetry: Symmetry
    design: Design
    penalty: Floats
    held_out: NDArray[np.bool_]
    room_for_copy: bool
    choices: tuple[str, ...]

    @cached_property
    def solver(self) -> type[Solver]:
        return resources.choose_solver(self.design, self.data)

    @property
    def sizes(self) -> list[int]:
        terms = len(self.design.basis)
        if self.options.order or self.options.terms or not self.held_out.any():
            return [terms]
        smallest = 10 if self.solver is StreamedQR else terms // 4
        return sorted({terms, *(size for step in range(20) if (size := round(terms / 2 ** (step / 2))) >= smallest)})

    @property
    def ridges(self) -> list[float]:
        """The middle one is the best guess."""
        crowding = len(self.design.basis) / resources.count_equations(self.data)
        if self.options.ridge is not None:
            return [self.options.ridge]
        # The paper needs no ridge, since it has at least three equations for each term.
        if self.options.order and crowding <= 1 / 3:
            return [0.0]
        guess = 1e-9 if self.options.order else 2e-3 * crowding
        if not self.held_out.any():
            return [guess]
        return (np.logspace(-12, 0, 13) if self.solver is StreamedQR else guess * np.logspace(-2.5, 2.5, 21)).tolist()

    @property
    def doubts(self) -> list[str]:
        """Most formats carry no charge, and a surface serves only structures of its own."""
        data = self.data
        electrons = sum(atomic_numbers[symbol] for symbol in data.symbols)
        if data.charge or data.multiplicity or electrons % 2 == 0:
            return list(data.notes)
        return [
            *data.notes,
            f"{hill_formula(data.symbols)} has an odd number of electrons ({electrons}) and is taken as a neutral "
            "radical. If it is an ion, give its charge (--charge).",
        ]

    @property
    def multiply_adds(self) -> float:
        solves = 2 if self.held_out.any() else 1
        return resources.multiply_adds(self.solver, self.design, self.data, 1 if self.room_for_copy else solves, solves)

    @property
    def memory_gb(self) -> float:
        return resources.gigabytes(len(self.design.basis), 1 + self.room_for_copy)

    @property
    def cpu_seconds(self) -> float:
        return self.multiply_adds / resources.MULTIPLY_ADDS_PER_SECOND


def set_up(data: TrainingData, options: FitOptions) -> Setup:
    """Raises an `InputError` at once if the data are plainly wrong, or the fit needs more memory than there is."""
    memory = options.memory_gb or resources.free_gigabytes()
    resources.check_memory(options.terms or 0, memory)
    data = _with_chosen_gradients(data, options)
    check_data(data)
    r = distances(data.sample(5000).coordinates_angstrom)
    symmetry = _symmetry(data, r, options)
    variables, weights = _variables(r, symmetry, options), _weights(data, options)

    if options.order is None:
        molecule = TermCosts(data.symbols, symmetry, r)
        design = Design(local_basis(molecule, options.terms or resources.most_terms(data, memory)), variables, weights)
        if options.terms is None:
            design = resources.within_budget(design, data, memory)
        costs = molecule.costs(design.basis, SHRINK)
        penalty, described = np.exp(costs - np.quantile(costs, 0.9)), f"the {len(costs):,} most local terms"
    else:
        y, _ = Variables.plain(variables.range_angstrom)(r)
        basis, described = _paper_basis(symmetry, y, options.order, options.terms)
        if options.terms is not None:  # Centring would change what a part of a full basis spans.
            variables = replace(variables, centre=np.zeros_like(variables.centre))
        design, penalty = Design(basis, variables, weights), np.ones(len(basis))
    penalty[0] = 0.0
    resources.check_memory(len(design.basis), memory)

    held = math.ceil(options.validation_fraction * len(data) - 1e-9)
    held_out = np.random.default_rng(options.seed).permutation(len(data)) < held
    room_for_copy = held > 0 and resources.gigabytes(len(design.basis), 2) <= memory
    kind = "1/r" if variables.range_angstrom is None else f"exp(−r/{variables.range_angstrom:.3g} Å)"
    choices = (
        f"Symmetry: {symmetry.description}, a group of order {symmetry.order:,}.",
        f"Basis: {described}, in the variables {kind}.",
    )
    return Setup(data, options, symmetry, design, penalty, held_out, room_for_copy, choices)


def distance_range(data: TrainingData, symmetry: Symmetry) -> tuple[Floats, Floats]:
    """Each pair's shortest and longest distance, over all frames and the group."""
    parts = (distances(data.coordinates_angstrom[start : start + 1000]) for start in range(0, len(data), 1000))
    ends = np.array([(r.min(axis=0), r.max(axis=0)) for r in parts])
    return symmetry.pooled(np.min, ends), symmetry.pooled(np.max, ends)


def _with_chosen_gradients(data: TrainingData, options: FitOptions) -> TrainingData:
    if data.gradients_hartree_per_angstrom is None or options.gradient_frames is None:
        return data
    rising = np.argsort(np.where(data.has_gradient, data.energies_hartree, np.inf), kind="stable")
    gradients = data.gradients_hartree_per_angstrom.copy()
    gradients[rising[options.gradient_frames :]] = np.nan
    return replace(data, gradients_hartree_per_angstrom=gradients)


def _symmetry(data: TrainingData, r: Floats, options: FitOptions) -> Symmetry:
    if options.symmetry is None:
        return find_symmetry(data.symbols, r)
    symmetry, symbols = from_string(options.symmetry, options.atom_order), np.array(data.symbols)
    if symmetry.atoms != len(symbols):
        raise InputError(
            f"the symmetry {options.symmetry!r} has {symmetry.atoms} atoms, but the data have {len(symbols)}"
        )
    for generator in symmetry.generators:
        for i in np.flatnonzero(symbols[generator] != symbols)[:1]:
            j = generator[i]
            raise InputError(
                f"the symmetry {options.symmetry!r} exchanges atom {i + 1} ({symbols[i]}) with atom {j + 1} "
                f"({symbols[j]}); the data's atoms are {' '.join(symbols)}, so give an order that groups like atoms"
            )
    return symmetry


def _variables(r: Floats, symmetry: Symmetry, options: FitOptions) -> Variables:
    bohrs = options.range_bohr or (PAPER_RANGE_BOHR if options.order else DEFAULT_RANGE_ANGSTROM / ANGSTROM_PER_BOHR)
    a = bohrs * ANGSTROM_PER_BOHR if options.variables == "morse" else None
    return standardised(a, r, symmetry)


def _weights(data: TrainingData, options: FitOptions) -> Weights:
    default = ANGSTROM_PER_BOHR if options.order else DEFAULT_GRADIENT_ANGSTROM
    gradient = default if options.gradient_weight is None else options.gradient_weight * ANGSTROM_PER_BOHR
    return Weights(float(data.energies_hartree.min()), options.delta_hartree, np.full(len(data.symbols), gradient))


def _paper_basis(symmetry: Symmetry, y: Floats, order: int, terms: int | None) -> tuple[Basis, str]:
    basis = full_basis(symmetry, order)
    described = f"all {len(basis):,} terms up to order {order}"
    if terms is None or terms == len(basis):
        return basis, described
    if terms < len(basis):
        return pruned(basis, y, terms), f"{described}, pruned to {terms:,}"
    return augmented(basis, symmetry, y, terms), f"{described}, augmented to {terms:,}"
