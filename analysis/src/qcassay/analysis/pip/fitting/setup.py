"""Everything that is decided before a fit starts: frames, symmetry, variables, candidate terms, memory and time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.basis.distant import Pooling
from qcassay.analysis.pip.basis.local import TermCosts, local_basis, penalties
from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.fitting import correction, resources, sizing
from qcassay.analysis.pip.fitting.base import Base, base_seconds, open_base
from qcassay.analysis.pip.fitting.design import Design, standardised
from qcassay.analysis.pip.fitting.exploration import beyond_data
from qcassay.analysis.pip.fitting.holdout import held_out
from qcassay.analysis.pip.fitting.moves import is_cluster
from qcassay.analysis.pip.fitting.paper import paper_candidates
from qcassay.analysis.pip.fitting.pilot import with_atom_weights
from qcassay.analysis.pip.fitting.prior import Prior, PriorError
from qcassay.analysis.pip.fitting.regression import Candidates, Split, first_ridge, local_candidates
from qcassay.analysis.pip.fitting.screening import screen
from qcassay.analysis.pip.fitting.sizing import Load
from qcassay.analysis.pip.fitting.solvers import MixedEquations, NormalEquations
from qcassay.analysis.pip.fitting.weights import GRADIENT_ANGSTROM, Weighted, energy_weights
from qcassay.analysis.pip.kernel.definition import Variables
from qcassay.analysis.pip.options import NO_PRIOR, FitOptions
from qcassay.analysis.pip.surface import Surface
from qcassay.analysis.potential.bonds import SMALL_MOLECULE_ATOMS, find_symmetry
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.analysis.potential.symmetry import Symmetry, from_string, of_like_atoms
from qcassay.core.errors import InputError
from qcassay.core.training import TrainingData
from qcassay.core.units import ANGSTROM_PER_BOHR

PAPER_RANGE_BOHR = 2.0

_CLUSTER_RANGE_ANGSTROM, _USUAL_RANGE_ANGSTROM, _COMPACT_RANGE_ANGSTROM = 1.5, 2.0, 3.0
# Data on fewer atoms often reach dissociation.
_COMPACT_ATOMS = range(6, 10)
_SAMPLE_FRAMES, _MOST_MOVED_FRAMES = 3000, 300
# For pilots, the guard, the error estimate and the report, beside the regressions.
_OTHER_SECONDS, _OTHER_SECONDS_PER_ATOM_SQUARED = 0.3, 0.02


@dataclass(frozen=True, eq=False)
class Setup:
    """`choices` say what was decided, and `doubts` what the user should look into.

    The guard takes each pair's range over the classes of `pooling`.
    """

    options: FitOptions
    frames: Weighted
    held_out: NDArray[np.bool_]
    delta_hartree: float | None
    symmetry: Symmetry
    pooling: Symmetry
    candidates: Candidates
    load: Load
    room_gb: float
    prior: Prior | None
    base: Base | None
    choices: tuple[str, ...]
    doubts: tuple[str, ...]

    @property
    def data(self) -> TrainingData:
        return self.frames.data

    @property
    def copies(self) -> int:
        """Of the equations. With only one, the frames are added twice."""
        wanted = self.load.copies(self._terms)
        return wanted if resources.gigabytes(self.candidates.solver, self._terms, wanted) <= self.room_gb else 1

    @property
    def memory_gb(self) -> float:
        return resources.gigabytes(self.candidates.solver, self._terms, self.copies)

    @cached_property
    def cpu_seconds(self) -> float:
        load = self.load
        if load.validated and self.copies == 1:
            load = replace(load, frames=2 * load.frames, gradient_frames=2 * load.gradient_frames)
        seconds = load.work(self.candidates.solver, self.candidates.design) * resources.seconds_per_work()
        seconds += self.prior.cpu_seconds if self.prior else 0
        seconds += len(self.data) * base_seconds(self.base, self.data) if self.base else 0
        return seconds + _OTHER_SECONDS + _OTHER_SECONDS_PER_ATOM_SQUARED * len(self.data.symbols) ** 2

    @property
    def _terms(self) -> int:
        return len(self.candidates.design.basis)


def set_up(
    data: TrainingData, options: FitOptions, highest_held_hartree: float = np.inf, lavishness: float = 1
) -> Setup:
    """Raises an `InputError` at once if the data are plainly wrong, or the fit needs more memory than there is.

    No frame with an energy over `highest_held_hartree` is held out. `lavishness` multiplies the terms of a guided fit.
    """
    memory = options.memory_gb or resources.free_gigabytes()
    resources.check_memory(NormalEquations, options.terms or 0, memory)
    screened = screen(data, options)
    data, doubts = screened.data, screened.doubts
    base = open_base(options.base, data) if options.base else None
    if isinstance(base, Surface) and (options.symmetry or options.range_bohr or options.variables != "morse"):
        raise InputError("a correction to a surface has that surface's symmetry and variables")
    r = distances(data.sample(_SAMPLE_FRAMES).coordinates_angstrom)
    symmetry = base.domain.symmetry if isinstance(base, Surface) else _symmetry(data, r, options)
    frames = _weighted(data, screened.delta_hartree, options)
    held = held_out(data.coordinates_angstrom, options.validation_fraction, options.seed)
    held &= data.energies_hartree <= highest_held_hartree
    load, prior, pooling = Load.of(data, validated=bool(held.any())), None, symmetry
    if options.order:
        candidates, described = paper_candidates(
            data, r, symmetry, _variables(data, r, symmetry, options), load, options
        )
    else:
        local = _LocalBasis(data, symmetry, options, memory)
        if options.prior != NO_PRIOR and not base:
            try:
                design, penalty, guided_pooling = local.guided(load, lavishness)
                prior = Prior.tried(options.prior, Split.of(frames, held), design, penalty)
                pooling = guided_pooling
            except PriorError as objection:
                doubts.append(f"The fit went on without its prior, {options.prior}: {objection}.")
        load = replace(load, guides=prior.guides if prior else correction.GUIDES if base else 0, reweighed=bool(prior))
        design, penalty = (prior.design, prior.penalty) if prior else local.unguided(load, base)
        candidates, described = local.candidates(design, penalty, load), f"the {len(design.basis):,} most local terms"
        if options.gradient_weight is None and candidates.solver is MixedEquations and not base:
            frames = with_atom_weights(frames, frames.take(~held), design, penalty)
    resources.check_memory(candidates.solver, len(candidates.design.basis), memory)

    a = candidates.design.variables.range_angstrom
    choices = (
        f"Symmetry: {symmetry.description}, a group of order {symmetry.order:,}.",
        f"Basis: {described}, in the variables {'1/r' if a is None else f'exp(−r/{a:.3g} Å)'}.",
        *screened.choices,
    )
    return Setup(
        options=options,
        frames=frames,
        held_out=held,
        delta_hartree=screened.delta_hartree,
        symmetry=symmetry,
        pooling=pooling,
        candidates=candidates,
        load=load,
        room_gb=memory,
        prior=prior,
        base=base,
        choices=choices,
        doubts=tuple(doubts),
    )


def _symmetry(data: TrainingData, r: Floats, options: FitOptions) -> Symmetry:
    if options.symmetry is None:
        is_whole = options.order and len(data.symbols) <= SMALL_MOLECULE_ATOMS
        return of_like_atoms(data.symbols) if is_whole else find_symmetry(data.symbols, r)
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


def _weighted(data: TrainingData, delta_hartree: float | None, options: FitOptions) -> Weighted:
    default = ANGSTROM_PER_BOHR if options.order else GRADIENT_ANGSTROM
    gradient = default if options.gradient_weight is None else options.gradient_weight * ANGSTROM_PER_BOHR
    return Weighted.of(
        data, energy_weights(data.energies_hartree, data.energies_hartree.min(), delta_hartree), gradient
    )


def _variables(data: TrainingData, r: Floats, symmetry: Symmetry, options: FitOptions) -> Variables:
    bohrs = options.range_bohr or (PAPER_RANGE_BOHR if options.order else _range_angstrom(data) / ANGSTROM_PER_BOHR)
    return standardised(bohrs * ANGSTROM_PER_BOHR if options.variables == "morse" else None, r, symmetry)


def _range_angstrom(data: TrainingData) -> float:
    """A long range bends the variables less, but lets the polynomial ripple between atoms that move far apart."""
    if is_cluster(data):
        return _CLUSTER_RANGE_ANGSTROM
    return _COMPACT_RANGE_ANGSTROM if len(data.symbols) in _COMPACT_ATOMS else _USUAL_RANGE_ANGSTROM


@dataclass(frozen=True, eq=False)
class _LocalBasis:
    """The default basis and each term's penalty, at the size that the user has fixed or that suits the data."""

    data: TrainingData
    symmetry: Symmetry
    options: FitOptions
    memory_gb: float

    def guided(self, load: Load, lavishness: float) -> tuple[Design, Floats, Pooling]:
        """It also has terms for the atoms that meet only beyond the data."""
        sample = self.data.sample(_SAMPLE_FRAMES)
        beyond = beyond_data(sample, min(len(sample) // 3, _MOST_MOVED_FRAMES) + 1, self.options.seed)
        r = distances(np.vstack([sample.coordinates_angstrom, beyond]))
        costs = TermCosts(self.data.symbols, self.symmetry, r)
        pooling = Pooling.of(self.symmetry, self.data.symbols, costs.near)
        basis, penalty = pooling.with_distant_terms(*self._terms(costs, sizing.guided_terms(self.data, lavishness)))
        design = self._design(basis, r, pooling)
        if not self.options.terms:
            design = sizing.within(replace(load, reweighed=True), design, self.memory_gb, sizing.guide_count)
        return design, penalty, pooling

    def unguided(self, load: Load, base: Base | None) -> tuple[Design, Floats]:
        terms = sizing.correction_terms(self.data) if base else sizing.plain_terms(self.data)
        r = distances(self.data.sample(_SAMPLE_FRAMES).coordinates_angstrom)
        basis, penalty = self._terms(TermCosts(self.data.symbols, self.symmetry, r), terms)
        design = self._design(basis, r, self.symmetry)
        if isinstance(base, Surface):
            design = replace(design, variables=base.definition.variables)
        return design if self.options.terms else sizing.within(load, design, self.memory_gb), penalty

    def candidates(self, design: Design, penalty: Floats, load: Load) -> Candidates:
        """Narrowed to what the user has fixed, or to the first guess if no frames are held out."""
        candidates = local_candidates(design, penalty, load.solver(design), load.equations(design))
        if self.options.terms:
            candidates = replace(candidates, sizes=candidates.sizes[-1:])
        if self.options.ridge is not None:
            return replace(candidates, ridges=[self.options.ridge])
        guess = first_ridge(len(design.basis), load.equations(design))
        return candidates if load.validated else replace(candidates, ridges=[guess])

    def _terms(self, costs: TermCosts, usual_terms: int) -> tuple[Basis, Floats]:
        basis = local_basis(costs, self.options.terms or usual_terms)
        return basis, penalties(costs, basis)

    def _design(self, basis: Basis, r: Floats, pooling: Symmetry) -> Design:
        variables = _variables(self.data, r, pooling, self.options)
        return Design(basis, variables, len(self.data.symbols), float(self.data.energies_hartree.min()))
