"""Everything that is decided before a fit starts: symmetry, variables, candidate terms, memory and time."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from qcassay.analysis.pip.basis import Basis, full_basis
from qcassay.analysis.pip.bonds import SMALL_MOLECULE_ATOMS, find_symmetry
from qcassay.analysis.pip.checks import check_data
from qcassay.analysis.pip.definition import Floats, Variables, distances
from qcassay.analysis.pip.design import BLOCK_BYTES, Design, Weights
from qcassay.analysis.pip.local import PRIOR, Molecule, local_basis
from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.pip.resizing import augmented, pruned
from qcassay.analysis.pip.solvers import QR_TERMS
from qcassay.analysis.pip.symmetry import Symmetry, from_string
from qcassay.analysis.pip.triangle import PANEL
from qcassay.core.errors import InputError
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR

DEFAULT_TERMS = 20_000
DEFAULT_MULTIPLY_ADDS = 5e12
DEFAULT_RANGE_ANGSTROM = 2.0
DEFAULT_GRADIENT_ANGSTROM = 1 / 3
# What one core of a recent desktop does in matrix products.
MULTIPLY_ADDS_PER_SECOND = 2e10


@dataclass(frozen=True, eq=False)
class Plan:
    """Each of `sizes`, a leading part of the design's basis, is tried with each of `ridges`. Both rise."""

    data: TrainingData
    options: FitOptions
    symmetry: Symmetry
    design: Design
    penalty: Floats
    sizes: list[int]
    ridges: list[float]
    held_out: NDArray[np.bool_]
    room_for_copy: bool
    multiply_adds: float
    choices: tuple[str, ...]

    @property
    def memory_gb(self) -> float:
        return _gigabytes(len(self.design.basis), 1 + self.room_for_copy)

    @property
    def cpu_seconds(self) -> float:
        return self.multiply_adds / MULTIPLY_ADDS_PER_SECOND


def make_plan(data: TrainingData, options: FitOptions) -> Plan:
    """Raises an `InputError` at once if the data are plainly wrong, or the fit needs more memory than there is."""
    memory = options.memory_gb or _free_gigabytes()
    _check_memory(options.terms or 0, memory)
    check_data(data)
    data = _with_chosen_gradients(data, options)
    r = distances(data.sample(20_000).coordinates_angstrom)
    symmetry = _symmetry(data, r, options)
    variables, weights = _variables(r, symmetry, options), _weights(data, options)
    held_out = np.random.default_rng(options.seed).permutation(len(data)) < round(
        options.validation_fraction * len(data)
    )
    equations = len(data) + int(data.has_gradient.sum()) * max(1, 3 * symmetry.atoms - 6)

    if options.order is None:
        molecule = Molecule(data.symbols, symmetry, r)
        basis = local_basis(molecule, options.terms or _default_terms(symmetry, equations, memory))
        design = Design(basis, variables, weights)
        while not options.terms and (excess := _multiply_adds(design, data, 2) / DEFAULT_MULTIPLY_ADDS) > 1:
            design = design.leading(int(0.97 * len(design.basis) / excess**0.5))
        costs = molecule.costs(design.basis, PRIOR)
        penalty, described = np.exp(costs - np.quantile(costs, 0.9)), f"the {len(costs):,} most local terms"
    else:
        basis, described = _paper_basis(symmetry, variables, r, options.order, options.terms)
        if options.terms is not None:  # Centring would change what a part of a full basis spans.
            variables = replace(variables, centre=np.zeros_like(variables.centre))
        design, penalty = Design(basis, variables, weights), np.ones(len(basis))
    penalty[0] = 0.0
    terms = len(design.basis)
    _check_memory(terms, memory)

    sizes = [terms]
    if held_out.any() and options.order is None and options.terms is None:
        smallest = 10 if terms <= QR_TERMS else terms // 4
        sizes = sorted({terms, *(size for step in range(20) if (size := round(terms / 2 ** (step / 2))) >= smallest)})
    ridges = _ridges(options, terms, equations)
    if not held_out.any():
        ridges = [ridges[len(ridges) // 2]]
    room_for_copy = bool(held_out.any()) and _gigabytes(terms, 2) <= memory
    work = _multiply_adds(design, data, 1 + held_out.any(), 1 + (held_out.any() and not room_for_copy))
    kind = "1/r" if variables.range_angstrom is None else f"exp(−r/{variables.range_angstrom:.3g} Å)"
    choices = (
        f"Symmetry: {symmetry.description}, a group of order {symmetry.order:,}.",
        f"Basis: {described}, in the variables {kind}.",
    )
    return Plan(data, options, symmetry, design, penalty, sizes, ridges, held_out, room_for_copy, work, choices)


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
    """Centred and scaled alike across each class of pairs, which keeps the terms invariant and well conditioned."""
    bohrs = options.range_bohr or (2.0 if options.order else DEFAULT_RANGE_ANGSTROM / ANGSTROM_PER_BOHR)
    a = bohrs * ANGSTROM_PER_BOHR if options.variables == "morse" else None
    f, _ = Variables(a, np.zeros(r.shape[1]), np.ones(r.shape[1]))(r)
    centre = symmetry.pooled(np.mean, f)
    return Variables(a, centre, 1 / np.maximum(symmetry.pooled(np.std, f), 1e-3 * centre + 1e-12))


def _weights(data: TrainingData, options: FitOptions) -> Weights:
    default = ANGSTROM_PER_BOHR if options.order else DEFAULT_GRADIENT_ANGSTROM
    gradient = default if options.gradient_weight is None else options.gradient_weight * ANGSTROM_PER_BOHR
    return Weights(float(data.energies_hartree.min()), options.delta_hartree, np.full(len(data.symbols), gradient))


def _paper_basis(
    symmetry: Symmetry, variables: Variables, r: Floats, order: int, terms: int | None
) -> tuple[Basis, str]:
    basis = full_basis(symmetry, order)
    described = f"all {len(basis):,} terms up to order {order}"
    if terms is None or terms == len(basis):
        return basis, described
    y, _ = Variables(variables.range_angstrom, np.zeros(r.shape[1]), np.ones(r.shape[1]))(r)
    if terms < len(basis):
        return pruned(basis, y, terms), f"{described}, pruned to {terms:,}"
    return augmented(basis, symmetry, y, terms), f"{described}, augmented to {terms:,}"


def _default_terms(symmetry: Symmetry, equations: int, memory: float) -> int:
    terms = min(QR_TERMS if symmetry.atoms <= SMALL_MOLECULE_ATOMS else DEFAULT_TERMS, max(10, equations // 2))
    while terms > 100 and _gigabytes(terms, 1) > memory:
        terms = terms * 9 // 10
    return terms


def _ridges(options: FitOptions, terms: int, equations: int) -> list[float]:
    if options.ridge is not None:
        return [options.ridge]
    # The paper needs no ridge, since it has at least three equations for each term.
    if options.order and equations >= 3 * terms:
        return [0.0]
    if terms <= QR_TERMS:
        return np.logspace(-14, 0, 15).tolist()
    return (np.logspace(-2.5, 2.5, 21) * (1e-9 if options.order else 3e-3)).tolist()


def _multiply_adds(design: Design, data: TrainingData, solves: int, passes: int = 1) -> float:
    return passes * design.products(data) / 2 + solves * len(design.basis) ** 3 / 6


def _gigabytes(terms: int, triangles: int) -> float:
    matrices = 3 * 8 * terms**2 if terms <= QR_TERMS else triangles * 4 * terms * (terms + PANEL)
    return (matrices + min(3 * BLOCK_BYTES, 10**5 * terms) + 3e8) / 1e9


def _check_memory(terms: int, memory: float) -> None:
    if (needed := _gigabytes(terms, 1)) > memory:
        raise InputError(
            f"a fit of {terms:,} terms needs {needed:,.1f} GB of memory, and {memory:,.1f} GB can be used; "
            "ask for fewer terms"
        )


def _free_gigabytes() -> float:
    """A container's or a batch job's limit counts too."""
    free, limit = psutil.virtual_memory().available, Path("/sys/fs/cgroup/memory.max")
    if limit.exists() and (text := limit.read_text().strip()).isdecimal():
        free = min(free, int(text))
    return 0.9 * free / 1e9
