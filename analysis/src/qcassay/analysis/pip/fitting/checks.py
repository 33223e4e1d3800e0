"""Refuses data whose sign or units are plainly wrong, before a fit turns them into a plausible surface."""

import numpy as np
from scipy.special import stdtrit

from qcassay.analysis.pip.basis.local import TermCosts, local_basis
from qcassay.analysis.pip.fitting.design import Design, standardised
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.potential.bonds import covalent_lengths, lasting_bonds
from qcassay.analysis.potential.distances import Floats, distances, pair_atoms, pair_vectors
from qcassay.analysis.potential.symmetry import from_groups
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_SURFACE_ATOMS
from qcassay.core.structure import COINCIDING_ANGSTROM
from qcassay.core.training import TrainingData

MIN_FRAMES = 5

_ORGANIC = ["H", "C", "N", "O"]
_WIDEST_HARTREE_PER_ATOM = 0.25
# Bonds among those elements have force constants of about 1 to 5 hartree/Å², and units differ by 23 times or more.
_SOFTEST, _STIFFEST = 0.22, 12.0
# The nearest two units, kcal and kJ, differ by 4.2. A cheap method errs by less, except on the faintest of energies.
_WIDEST_RATIO, _FAINT_HARTREE, _IN_STEP = 3.0, 0.003, 0.8


def check_data(data: TrainingData) -> None:
    atoms = len(data.symbols)
    if not 2 <= atoms <= MAX_SURFACE_ATOMS:
        raise InputError(f"the data have {atoms} atoms; a surface has 2 to {MAX_SURFACE_ATOMS}")
    if len(data) < MIN_FRAMES:
        raise InputError(f"a fit needs at least {MIN_FRAMES} frames, and the data have {len(data)}")
    for start in range(0, len(data), 1000):
        for frame, pair in np.argwhere(
            distances(data.coordinates_angstrom[start : start + 1000]) < COINCIDING_ANGSTROM
        ):
            first, second = pair_atoms(atoms)[pair] + 1
            raise InputError(f"frame {start + frame + 1}: atoms {first} and {second} coincide")
    _check_lengths(data.sample(300))
    _check_energies(data)
    if data.has_gradient.sum() >= 10:
        sample = data.take(data.has_gradient).sample(300)
        _check_gradients(sample)
        _check_stiffness(sample)


def check_energy_scale(energies: Floats, method: str, its_energies: Floats) -> None:
    """Against a method's energies of the same frames. It catches a wrong unit where there are no derivatives."""
    both = np.array([energies, its_energies])
    spread, its_spread = np.ptp(np.quantile(both, [0.1, 0.9], axis=1), axis=0)
    rank_correlation = np.asarray(np.corrcoef(both.argsort().argsort()))[0, 1]
    if its_spread < _FAINT_HARTREE or rank_correlation < _IN_STEP:
        return
    if not 1 / _WIDEST_RATIO < (ratio := spread / its_spread) < _WIDEST_RATIO:
        raise InputError(
            f"the energies vary {ratio:.3g} times as much as those of {method} on the same frames; "
            "set the energy unit or, if they are right, set the prior to none"
        )


def _check_lengths(data: TrainingData) -> None:
    ratios = distances(data.coordinates_angstrom) / covalent_lengths(data.symbols)
    # Noble gases and metal clusters do lie far apart, but these elements are bonded to something.
    if set(_ORGANIC) & set(data.symbols) and len(data.symbols) > 2 and np.quantile(ratios.min(axis=1), 0.1) > 1.45:
        raise InputError(
            "no two atoms are close enough to be bonded; if the coordinates are in bohr, set the length unit"
        )


def _check_energies(data: TrainingData) -> None:
    if not np.ptp(data.energies_hartree):
        raise InputError("every frame has the same energy, so there is nothing to fit")
    low, high = np.quantile(data.energies_hartree, [0.1, 0.9])
    if high - low > _WIDEST_HARTREE_PER_ATOM * len(data.symbols):
        raise InputError(
            f"the energies spread over {high - low:,.3g} hartree, far more than breaks every bond; set the energy unit"
        )


def _check_gradients(data: TrainingData) -> None:
    """A small model fitted to the gradients alone must give the energies, with a slope near 1."""
    atoms, r = len(data.symbols), distances(data.coordinates_angstrom)
    unsymmetric = from_groups([], atoms, "")
    basis = local_basis(TermCosts(data.symbols, unsymmetric, r), min(400, len(data) * atoms // 2))
    design = Design(basis, standardised(2.0, r, unsymmetric), atoms, data.energies_hartree.min())
    energy_rows, *blocks = design.blocks(Weighted.of(data, np.ones(len(data)), 1.0))
    matrix, right = np.zeros((len(basis), len(basis))), np.zeros(len(basis))
    for block in blocks:
        matrix[np.ix_(block.terms, block.terms)] += block.values @ block.values.T
        right[block.terms] += block.values @ block.targets
    if not right.any():
        raise InputError("every gradient is zero; to fit the energies alone, set the derivatives to none")
    implied = np.linalg.solve(matrix + np.diag(1e-6 * matrix.diagonal() + 1e-12), right) @ energy_rows.values
    (own, shared), (_, given) = np.cov(implied, energy_rows.targets)
    if shared**2 <= 0.5 * own * given:
        return  # The model is too poor here to tell.
    slope, freedom = shared / given, len(data) - 2
    doubt = stdtrit(freedom, 1 - 1e-4) * np.sqrt(max(own * given - shared**2, 0) / freedom) / given
    if slope + doubt < 0:
        raise InputError(
            "the derivatives have the wrong sign for the energies: forces were read as gradients, or the reverse; "
            "set the derivatives to forces or gradients"
        )
    if not 0.65 - doubt < abs(slope) < 1.45 + doubt:
        raise InputError(
            f"the derivatives are about {slope:.3g} times what the energies imply, so a unit is wrong (bohr for "
            "ångström gives 1.89 or 0.53); set the derivatives' length unit or energy unit"
        )


def _check_stiffness(data: TrainingData) -> None:
    """Catches a wrong unit that the energies and gradients share, where the frames show bonds vibrating."""
    assert data.gradients_hartree_per_angstrom is not None
    vectors, r = pair_vectors(data.coordinates_angstrom), distances(data.coordinates_angstrom)
    pulls = (pair_vectors(data.gradients_hartree_per_angstrom) * vectors).sum(axis=-1) / r / 2
    organic = np.isin(data.symbols, _ORGANIC)[pair_atoms(len(data.symbols))].all(axis=1)
    bonds = lasting_bonds(data.symbols, r) & organic & (r.std(axis=0) > 0.005) & (r.std(axis=0) < 0.12)
    stretches, pulls = r[:, bonds] - r[:, bonds].mean(axis=0), pulls[:, bonds]
    shared = (stretches * pulls).mean(axis=0)
    # Along a path or a relaxed scan, bonds change together, and their lengths do not decide their forces.
    if not bonds.any() or (shared <= 0.6 * stretches.std(axis=0) * pulls.std(axis=0)).mean() >= 0.5:
        return
    if np.linalg.svd(stretches / np.linalg.norm(stretches, axis=0), compute_uv=False).min() < 0.1:
        return
    if not _SOFTEST < (stiffness := np.median(shared / stretches.var(axis=0))) < _STIFFEST:
        raise InputError(
            f"the bonds' force constants come to {stiffness:.2g} hartree/Å², where real ones are 1 to 5; "
            "set the energy unit"
        )
