"""How large a fit is made: as large as its data can use, within the memory and a few minutes of one core.

Sizes follow from the work, counted in multiply-adds, so that every machine makes the same surface.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qcassay.analysis.pip.fitting import resources
from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.regression import MOST_TERMS_TO_REWEIGH, share_of_forces
from qcassay.analysis.pip.fitting.solvers import MixedEquations, Solver, StreamedQR
from qcassay.analysis.potential.bonds import SMALL_MOLECULE_ATOMS
from qcassay.core.training import TrainingData
from qcassay.core.units import HARTREE_PER_KELVIN

MOST_TERMS = 27_000
# About six minutes of one core for a surface, and two for the correction that teaches it.
SURFACE_WORK, CORRECTION_WORK = 1.3e13, 3.5e12
_QR_WORK = 5e12
_BUDGETED_FRAMES = 20_000
_GUIDED_TERMS_PER_ATOM, _LEAST_CORRECTION_TERMS_PER_ATOM = (250, 1300), 100
_TEACHING_TERMS_PER_PAIR, _FEWEST_TEACHING_TERMS, _LEAST_TEACHING_SHARE = 130, 5000, 0.4
_HOT_KELVIN, _HOT_FACTOR = 1000, 1.6
_GUIDE_FORCES_PER_TERM, _FEWEST_GUIDES, _MOST_GUIDES = 9, 600, 4000
# A cluster has to be learnt bound, parted and everywhere between.
_FEWEST_GUIDES_OF_CLUSTER = 2000
# What the usual choices of a regression try.
_QR_RIDGES, _WEIGHT_TRIALS, _TRIAL_RIDGES = 13, 3, 5


@dataclass(frozen=True)
class Load:
    """What one regression is given, and which of its steps it takes."""

    frames: int
    gradient_frames: int
    guides: int = 0
    validated: bool = True
    reweighed: bool = False
    refitted: bool = True

    @classmethod
    def of(cls, data: TrainingData, guides: int = 0, validated: bool = True) -> "Load":
        return cls(len(data), int(data.has_gradient.sum()), guides, validated)

    def work(self, solver: type[Solver], design: Design) -> float:
        terms = len(design.basis)
        gradient_frames = self.gradient_frames + round(share_of_forces(design, self.guides) * self.guides)
        adding = resources.adding_work(solver, design, self.frames + self.guides, gradient_frames)
        solving = solver.solving_work(terms, 1) if self.refitted or not self.validated else 0.0
        if self.validated:
            solving += solver.solving_work(terms, _QR_RIDGES)
            solving += self.reweighs(terms) * _WEIGHT_TRIALS * solver.solving_work(terms, _TRIAL_RIDGES)
        return adding + solving

    def reweighs(self, terms: int) -> bool:
        return self.reweighed and self.validated and terms <= MOST_TERMS_TO_REWEIGH

    def copies(self, terms: int) -> int:
        """Of the equations, at once."""
        return 1 + self.validated + self.reweighs(terms)

    def solver(self, design: Design, large: type[Solver] = MixedEquations) -> type[Solver]:
        small = len(design.basis) <= resources.MOST_QR_TERMS
        return StreamedQR if small and self.work(StreamedQR, design) <= _QR_WORK else large

    def equations(self, design: Design) -> int:
        motions = max(1, 3 * design.atoms - 6)
        return self.frames + self.gradient_frames * motions + self.reweighed * self.guides * motions


def within(
    load: Load,
    design: Design,
    memory_gb: float,
    guides: Callable[[Design], int] | None = None,
    work: float = SURFACE_WORK,
) -> Design:
    """The leading part of the design that stays within this memory and work. `guides` gives their number for it."""

    def excess(design: Design) -> float:
        # Vast data may take longer, so that they are not given fewer terms than a part of them would be.
        share = min(1.0, _BUDGETED_FRAMES / load.frames)
        frames, gradient_frames = round(share * load.frames), round(share * load.gradient_frames)
        own = replace(
            load, frames=frames, gradient_frames=gradient_frames, guides=guides(design) if guides else load.guides
        )
        return own.work(MixedEquations, design) / work

    while (too_much := excess(design)) > 1:
        design = design.leading(max(2, int(0.98 * len(design.basis) / too_much**0.4)))
    terms = len(design.basis)
    while terms > 100 and resources.gigabytes(load.solver(design), terms, load.copies(terms)) > memory_gb:
        design = design.leading(terms := terms * 9 // 10)
    return design


def plain_terms(data: TrainingData) -> int:
    return _capped(data, max(10, resources.count_equations(data) // 2))


def guided_terms(data: TrainingData, lavishness: float = 1) -> int:
    """The guides bring equations of their own, but a user with few data should not wait for a vast basis.

    Where labels cost more than the fit, a `lavishness` above 1 gets more out of them.
    """
    equations = resources.count_equations(data) - int((~data.has_gradient).sum()) // 2
    fewest, most = (per_atom * len(data.symbols) for per_atom in _GUIDED_TERMS_PER_ATOM)
    usual = min(max(fewest, equations), max(_for_heat(data, most), plain_terms(data)))
    return _capped(data, round(lavishness * usual))


def correction_terms(data: TrainingData) -> int:
    return _capped(data, max(_LEAST_CORRECTION_TERMS_PER_ATOM * len(data.symbols), plain_terms(data)))


def teaching_terms(data: TrainingData, surface_terms: int) -> int:
    """Of the prior's correction. A small molecule's surface could not follow the gain from more."""
    most = max(_TEACHING_TERMS_PER_PAIR * math.comb(len(data.symbols), 2), _FEWEST_TEACHING_TERMS)
    return min(max(correction_terms(data), int(_LEAST_TEACHING_SHARE * surface_terms)), _for_heat(data, most))


def guide_count(design: Design, of_cluster: bool = False) -> int:
    wanted = math.ceil(_GUIDE_FORCES_PER_TERM * len(design.basis) / (3 * design.atoms))
    return min(max(wanted, _FEWEST_GUIDES_OF_CLUSTER if of_cluster else _FEWEST_GUIDES), _MOST_GUIDES)


def _for_heat(data: TrainingData, terms: int) -> int:
    """Hot frames are so anharmonic that more terms repay their time."""
    height = np.median(data.energies_hartree) - data.energies_hartree.min()
    is_hot = height > _HOT_KELVIN * HARTREE_PER_KELVIN * (3 * len(data.symbols) - 6) / 2
    return round(_HOT_FACTOR * terms) if is_hot else terms


def _capped(data: TrainingData, terms: int) -> int:
    return min(terms, resources.MOST_QR_TERMS if len(data.symbols) <= SMALL_MOLECULE_ATOMS else MOST_TERMS)
