"""Refuses data whose sign or units are plainly wrong, before a fit turns them into a plausible surface."""

import numpy as np

from qcassay.analysis.pip.bonds import covalent_lengths
from qcassay.analysis.pip.definition import MAX_SURFACE_ATOMS, distances, pair_atoms
from qcassay.analysis.pip.design import Design, Weights, standardised
from qcassay.analysis.pip.local import Molecule, local_basis
from qcassay.analysis.pip.symmetry import from_groups
from qcassay.core.errors import InputError
from qcassay.core.structure import COINCIDING_ANGSTROM
from qcassay.core.training import TrainingData

MIN_FRAMES = 5

_WIDEST_HARTREE_PER_ATOM = 0.25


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
        _check_gradients(data.take(data.has_gradient).sample(300))


def _check_lengths(data: TrainingData) -> None:
    ratios = distances(data.coordinates_angstrom) / covalent_lengths(data.symbols)
    # Noble gases and metal clusters do lie far apart, but these elements are bonded to something.
    if (
        {"H", "C", "N", "O"} & set(data.symbols)
        and len(data.symbols) > 2
        and np.quantile(ratios.min(axis=1), 0.1) > 1.45
    ):
        raise InputError(
            "no two atoms are close enough to be bonded; if the coordinates are in bohr, set the length unit"
        )


def _check_energies(data: TrainingData) -> None:
    low, high = np.quantile(data.energies_hartree, [0.1, 0.9])
    if high - low > _WIDEST_HARTREE_PER_ATOM * len(data.symbols):
        raise InputError(
            f"the energies spread over {high - low:,.3g} hartree, far more than breaks every bond; set the energy unit"
        )


def _check_gradients(data: TrainingData) -> None:
    """A small model fitted to the gradients alone must give the energies, with a slope near 1."""
    atoms, r = len(data.symbols), distances(data.coordinates_angstrom)
    unsymmetric = from_groups([], atoms, "")
    basis = local_basis(Molecule(data.symbols, unsymmetric, r), min(400, len(data) * atoms // 2))
    weights = Weights(data.energies_hartree.min(), None, np.ones(atoms))
    energy_rows, *blocks = Design(basis, standardised(2.0, r, unsymmetric), weights).blocks(data)
    matrix, right = np.zeros((len(basis), len(basis))), np.zeros(len(basis))
    for block in blocks:
        matrix[np.ix_(block.terms, block.terms)] += block.values @ block.values.T
        right[block.terms] += block.values @ block.targets
    if not right.any():
        raise InputError("every gradient is zero; to fit the energies alone, set the derivatives to none")
    implied = np.linalg.solve(matrix + np.diag(1e-6 * matrix.diagonal() + 1e-12), right) @ energy_rows.values
    (own, shared), (_, given) = np.cov(implied, energy_rows.targets)
    if shared**2 <= 0.64 * own * given:
        return  # The model is too poor here to tell.
    slope = np.sign(shared) * np.sqrt(own / given)
    if slope < 0:
        raise InputError(
            "the derivatives have the wrong sign for the energies: forces were read as gradients, or the reverse; "
            "set the derivatives to forces or gradients"
        )
    if not 0.7 < slope < 1.4:
        raise InputError(
            f"the derivatives are about {slope:.3g} times what the energies imply, so a unit is wrong (bohr for "
            "ångström gives 1.89 or 0.53); set the derivatives' length unit, or convert them to the energies' unit"
        )
