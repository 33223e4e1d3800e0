"""Second-order vibrational perturbation theory on Watson's Hamiltonian, with resonances treated (VPT2+K).

Van Vleck's transformation removes every coupling that is not resonant, and leaves, in ladder operators,

    H = E₀ + Σ hᵢⱼ a†ᵢ aⱼ + ¼ Σ Wᵢⱼₖₗ a†ᵢ a†ⱼ aₖ aₗ + ½ Σ gᵢⱼₖ (a†ᵢ a†ⱼ aₖ + h.c.)          g = φᵢⱼₖ/√8

with the last sum over the Fermi resonances alone. This is diagonalised among the states of one and two quanta.
Degenerate modes need no formulas of their own: their states are coupled like any others, and the eigenvectors carry
the vibrational angular momentum. So linear molecules and symmetric and spherical tops take the same path.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array, csr_array, eye_array
from scipy.sparse.csgraph import connected_components

from qcassay.analysis.pes.spectra.force_field import ForceField
from qcassay.analysis.potential.distances import Floats, Integers

# In cm⁻¹. Martin's test: a coupling is resonant if perturbation theory would miss its effect by `_MARTIN` or more.
_FERMI_GAP, _MARTIN = 200.0, 1.0
_DARLING_DENNISON_GAP, _DEGENERATE = 100.0, 0.3
# States of two quanta are kept up to this far above the highest fundamental.
_REACH = 500.0


@dataclass(frozen=True, eq=False)
class Levels:
    """Level n is the one that is most like state n. A state is a row of `quanta`: (i, −1) for mode i, or else (i, j).

    The fundamentals come first. `purities` is the weight of each level's own state and of those degenerate with it,
    and `partners` the other level that holds most of that state.
    `moments_debye` (levels, 3) are those of the transitions from the ground state, if the surface has a dipole.
    """

    quanta: Integers
    harmonic_cm1: Floats
    energies_cm1: Floats
    purities: Floats
    partners: Integers
    moments_debye: Floats | None


def vpt2_levels(field: ForceField) -> Levels:
    """Above the ground state. For a linear molecule they are band origins, beside B·[J(J + 1) − l²]."""
    effective = _Effective(field)
    hamiltonian, kinds = effective.matrix(), effective.kinds
    moments = effective.transition_moments() if field.molecule.has_dipole else None
    energies, purities, partners = hamiltonian.diagonal(), np.ones(len(kinds)), np.arange(len(kinds))
    _, polyads = connected_components(hamiltonian, directed=False)
    for polyad in np.flatnonzero(np.bincount(polyads) > 1):
        states = np.flatnonzero(polyads == polyad)
        values, vectors = np.linalg.eigh(hamiltonian[states][:, states].toarray())
        alike = np.equal.outer(kinds[states], kinds[states])
        weights = alike @ vectors**2
        _, likest = linear_sum_assignment(weights, maximize=True)
        energies[states], purities[states] = values[likest], np.diag(weights[:, likest])
        partners[states] = states[np.where(alike, -1, weights[:, likest]).argmax(axis=1)]
        if moments is not None:
            moments[states] = vectors[:, likest].T @ moments[states]
    harmonic = np.append(field.frequencies, 0)[effective.quanta].sum(axis=1)
    return Levels(effective.quanta, harmonic, energies, purities, partners, moments)


class _Effective:
    """The terms of H. Amplitudes are couplings over their gaps: `created` for three quanta made, and `split`
    [i, j, k] for k turned into i and j, which is zero where that is resonant."""

    def __init__(self, field: ForceField) -> None:
        self.field, omega = field, field.frequencies
        self.sets = np.append(0, np.diff(omega) > _DEGENERATE).cumsum()
        self.g = field.cubic / np.sqrt(8)
        pair_sums = omega[:, None] + omega
        gaps = pair_sums[..., None] - omega
        self.resonant = self._resonances(gaps)
        self.created = self.g / (pair_sums[..., None] + omega)
        self.split = np.divide(self.g, gaps, out=np.zeros(gaps.shape), where=~self.resonant)
        # Whole sets of degenerate states are kept or dropped together.
        means = np.bincount(self.sets, omega)[self.sets] / np.bincount(self.sets)[self.sets]
        self.pairs = np.argwhere(np.triu(means[:, None] + means < omega[-1] + _REACH))
        self.quanta = np.vstack([np.column_stack([np.arange(len(omega)), np.full(len(omega), -1)]), self.pairs])
        self.norms = np.sqrt(1 + np.equal(*self.pairs.T))

    @cached_property
    def kinds(self) -> Integers:
        """For each state, the number of its set of degenerate states."""
        return np.unique(np.append(self.sets, -1)[self.quanta], axis=0, return_inverse=True)[1].ravel()

    def matrix(self) -> csr_array:
        """Among the states of `quanta`. Those of two quanta are coupled to each other only where degenerate."""
        omega, h, modes = self.field.frequencies, self._one_body(), len(self.field.frequencies)
        near = np.nonzero(np.abs(omega[:, None] - omega) < _DARLING_DENNISON_GAP)
        entries = [(*near, h[near])]

        pairs, ones = np.nonzero(self.resonant[*self.pairs.T])
        fermi = self.g[*self.pairs[pairs].T, ones] / self.norms[pairs]
        entries += [(modes + pairs, ones, fermi), (ones, modes + pairs, fermi)]

        members = eye_array(len(self.kinds), format="csr")[self.kinds[modes:]]
        bras, kets = (members @ members.T).nonzero()
        (i, j), (k, m) = self.pairs[bras].T, self.pairs[kets].T
        alone = h[i, k] * (j == m) + h[j, m] * (i == k) + h[i, m] * (j == k) + h[j, k] * (i == m)
        together = (alone + self._two_body(i, j, k, m)) / (self.norms[bras] * self.norms[kets])
        entries.append((modes + bras, modes + kets, together))
        rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
        return coo_array((values, (rows, columns)), shape=(len(self.quanta),) * 2).tocsr()

    def transition_moments(self) -> Floats:
        """For each state, to the lowest order at which it has one."""
        slopes, curvatures = self.field.dipole_derivatives()
        fundamentals = slopes / np.sqrt(2)
        mixed_in = (self.split - self.created)[*self.pairs.T] @ fundamentals
        return np.vstack([fundamentals, (curvatures[*self.pairs.T] / 2 + mixed_in) / self.norms[:, None]])

    def _resonances(self, gaps: Floats) -> NDArray[np.bool_]:
        """[i, j, k]. The test is on whole sets of degenerate modes, since each one's share depends on their axes."""
        omega, together = self.field.frequencies, np.equal.outer(self.sets, self.sets).astype(float)
        squares = np.einsum(
            "ijk,ia,jb,kc->abc", self.g**2, together, together, together / together.sum(axis=0), optimize=True
        )
        squares /= 1 + together[..., None]
        # A soft quantum beside k itself, or beside its twin, is no resonance.
        near = np.abs(gaps) < np.minimum(_FERMI_GAP, 0.9 * np.minimum.outer(omega, omega))[..., None]
        return near & (squares**2 >= _MARTIN * np.abs(gaps) ** 3)

    def _one_body(self) -> Floats:
        g, omega = self.g, self.field.frequencies
        pulls = np.einsum("iik->k", g) / 2
        loops = np.tensordot(self.split + self.created, g, ((0, 1), (0, 1))) / 2
        shifts = g @ (pulls / omega) + np.einsum("ikj,k->ij", self.split, pulls)
        h = np.diag(omega) + self.field.quartic.sum(axis=2) / 8 - loops - shifts
        for constant, moved, made in self._coriolis:
            h += constant * (moved @ moved.T + made @ made.T)
        return (h + h.T) / 2

    def _two_body(self, i: Integers, j: Integers, k: Integers, m: Integers) -> Floats:
        g, through = self.g, self.created - self.split

        def merged(i: Integers, j: Integers, k: Integers, m: Integers) -> Floats:
            return (through[i, j] * g[k, m]).sum(axis=1)

        def exchanged(i: Integers, j: Integers, k: Integers, m: Integers) -> Floats:
            return ((self.split[i, :, k] + self.split[k, :, i]) * g[j, m]).sum(axis=1)

        cubic = merged(i, j, k, m) + merged(k, m, i, j)
        cubic += exchanged(i, j, k, m) + exchanged(j, i, m, k) + exchanged(i, j, m, k) + exchanged(j, i, k, m)
        w = np.array([self._quartic(*modes) for modes in zip(i, j, k, m, strict=True)]) / 4 - cubic / 2
        for constant, moved, made in self._coriolis:
            w += 2 * constant * (made[i, j] * made[k, m] - moved[i, k] * moved[j, m] - moved[i, m] * moved[j, k])
        return w

    def _quartic(self, *modes: int) -> float:
        """Only four different modes need gradients of their own."""
        i, j, k, m = sorted(modes, key=lambda mode: (modes.count(mode), mode))
        return float(self.field.quartic_with(k, m)[i, j])

    @cached_property
    def _coriolis(self) -> list[tuple[float, Floats, Floats]]:
        """For each axis: B, and the parts of the vibrational angular momentum that move a quantum, or make two."""
        omega = self.field.frequencies
        mean, half_gap = (omega + omega[:, None]) / 2, (omega - omega[:, None]) / 2
        roots = np.sqrt(np.outer(omega, omega))
        return [
            (b, zeta * mean / roots, zeta * half_gap / roots) for b, zeta in zip(*self.field.coriolis(), strict=True)
        ]
