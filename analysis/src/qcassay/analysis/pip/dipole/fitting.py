"""Fits a dipole surface by ridge regression, and judges it on held-out frames."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from ase.data import atomic_masses, atomic_numbers
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from qcassay.analysis.pip.basis.local import TermCosts
from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.dipole.basis import charge_basis
from qcassay.analysis.pip.dipole.surface import DipoleSurface
from qcassay.analysis.pip.dipole.units import in_true_unit
from qcassay.analysis.pip.fitting.design import standardised
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.pip.guard import distance_range
from qcassay.analysis.pip.kernel.definition import Variables
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.training import TrainingData
from qcassay.core.units import DEBYE_PER_E_ANGSTROM

_RANGE_ANGSTROM = 2.0
_FEWEST_FRAMES, _MOST_FRAMES, _SAMPLE_FRAMES, _FRAMES_AT_ONCE = 10, 20_000, 3000, 500
_MOST_TERMS, _TERMS_PER_ATOM = 3000, 150
_RIDGES, _UNVALIDATED_RIDGE = np.logspace(-10, 2, 9), 1e-3
_MARGIN_ANGSTROM = 0.05
# Numbers that a fit misses by this share of their size are no dipoles, unless the miss is only rounding.
_USELESS_SHARE, _ROUNDING_DEBYE = 0.3, 1e-3


class FittedDipole(NamedTuple):
    """With no `surface`, the `doubts` say why. The error is a component's, on held-out frames if there are any."""

    surface: DipoleSurface | None = None
    rmse_debye: float | None = None
    choices: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


def fit_dipole(frames: Weighted, held: NDArray[np.bool_], symmetry: Symmetry) -> FittedDipole:
    """To the frames that have dipoles, with the weights of their energies."""
    known = np.flatnonzero(frames.data.has_dipole)
    if not len(known):
        return FittedDipole()
    if len(known) < _FEWEST_FRAMES or not np.any(frames.data.take(known).dipoles_debye):
        return FittedDipole(doubts=("There is no dipole surface, since too few frames have a dipole other than zero.",))
    known = np.random.default_rng(0).permutation(known)[:_MOST_FRAMES]
    frames, held = frames.take(known), held[known]
    data, unit_notes = in_true_unit(frames.data)
    r = distances(data.sample(_SAMPLE_FRAMES).coordinates_angstrom)
    size = min(_MOST_TERMS, _TERMS_PER_ATOM * symmetry.atoms, 3 * len(data))
    basis, penalty = charge_basis(TermCosts(data.symbols, symmetry, r), size)
    variables, origins = standardised(_RANGE_ANGSTROM, r, symmetry), _own_dipoles(data)
    problem = _Problem(basis, variables, data.coordinates_angstrom, np.stack([*origins.values()], axis=2), penalty)
    coefficients, origin, rmse = problem.solve(frames.energy_weights, held)

    size_debye = np.sqrt(
        np.average(np.square(problem.targets[..., origin]).mean(axis=1), weights=frames.energy_weights**2)
    )
    if rmse > max(_USELESS_SHARE * size_debye, _ROUNDING_DEBYE):
        return FittedDipole(
            doubts=(
                "There is no dipole surface: the numbers that were read as dipoles do not behave as a molecule's "
                f"dipole does. A fit misses them by {rmse / size_debye:.0%} of their size.",
            )
        )
    shortest, longest = distance_range(data.coordinates_angstrom, symmetry)
    surface = DipoleSurface(
        atoms=symmetry.atoms,
        charge=data.charge,
        variables=variables,
        inner=shortest - _MARGIN_ANGSTROM,
        outer=longest + _MARGIN_ANGSTROM,
        monomials=basis.monomials,
        coefficients=coefficients[basis.terms] / DEBYE_PER_E_ANGSTROM,
    )
    about = f" The ion's dipoles were taken as being about {[*origins][origin]}." if data.charge else ""
    judged = "held-out" if problem.can_validate(held) else "training"
    described = f"Dipole: {len(basis):,} terms, with an RMSE of {rmse:.2g} D on the {judged} frames.{about}"
    return FittedDipole(surface, rmse, (described,), unit_notes)


def _own_dipoles(data: TrainingData) -> dict[str, Floats]:
    """About the centroid, for each point about which a program may have given an ion's dipole."""
    assert data.dipoles_debye is not None
    xyz, masses = data.coordinates_angstrom, atomic_masses[[atomic_numbers[symbol] for symbol in data.symbols]]
    origins = {"the origin": np.zeros(3), "the centre of mass": np.average(xyz, axis=1, weights=masses)}
    return {
        name: data.dipoles_debye + data.charge * DEBYE_PER_E_ANGSTROM * (origin - xyz.mean(axis=1))
        for name, origin in origins.items()
    }


class _Sums(NamedTuple):
    """The normal equations of some frames, for each set of targets."""

    gram: Floats
    moments: Floats


@dataclass(frozen=True, eq=False)
class _Problem:
    """`targets` is (frames, 3, sets): rival readings of the dipoles, of which the one that fits best is taken."""

    basis: Basis
    variables: Variables
    xyz: Floats
    targets: Floats
    penalty: Floats

    @staticmethod
    def can_validate(held: NDArray[np.bool_]) -> bool:
        return bool(held.any() and not held.all())

    def solve(self, weights: Floats, held: NDArray[np.bool_]) -> tuple[Floats, int, float]:
        """The coefficients through all frames, the set of targets that was taken, and its weighted RMSE."""
        validated = self.can_validate(held)
        judged = np.flatnonzero(held if validated else np.ones_like(held))
        sums = self._sums(np.flatnonzero(~held) if validated else judged, weights)
        rows, targets = self._rows(judged, weights)
        trials = []
        for ridge in _RIDGES if validated else [_UNVALIDATED_RIDGE]:
            try:
                misses = np.square(rows.T @ self._coefficients(sums, ridge) - targets).sum(axis=0)
            except LinAlgError:
                continue
            # The first set is preferred, since two may differ by rounding alone.
            chosen = int(np.argmax(misses <= 2 * misses.min()))
            trials.append((misses[chosen], ridge, chosen))
        miss, ridge, chosen = min(trials)
        if validated:
            sums = _Sums(sums.gram + rows @ rows.T, sums.moments + rows @ targets)
        return (
            self._coefficients(sums, ridge)[:, chosen],
            chosen,
            float(np.sqrt(miss / 3 / (weights[judged] ** 2).sum())),
        )

    def _coefficients(self, sums: _Sums, ridge: float) -> Floats:
        diagonal = np.diag(sums.gram)
        return cho_solve(cho_factor(sums.gram + np.diag(ridge * self.penalty + 1e-13 * diagonal)), sums.moments)

    def _sums(self, frames: NDArray[np.intp], weights: Floats) -> _Sums:
        sums = _Sums(np.zeros((len(self.basis),) * 2), np.zeros((len(self.basis), self.targets.shape[2])))
        for part in np.array_split(frames, len(frames) // _FRAMES_AT_ONCE + 1):
            rows, targets = self._rows(part, weights)
            sums = _Sums(sums.gram + rows @ rows.T, sums.moments + rows @ targets)
        return sums

    def _rows(self, frames: NDArray[np.intp], weights: Floats) -> tuple[Floats, Floats]:
        """(terms, 3 frames) and (3 frames, sets). A component of the dipole is W, with that of each arm as z."""
        arms = self.xyz[frames] - self.xyz[frames].mean(axis=1, keepdims=True)
        z = (weights[frames, None, None] * arms).transpose(1, 0, 2).reshape(arms.shape[1], -1)
        y = self.variables(distances(arms))[0].T.repeat(3, axis=1)
        targets = weights[frames, None, None] * self.targets[frames]
        return self.basis.values(np.vstack([z, y])), targets.reshape(-1, targets.shape[2])
