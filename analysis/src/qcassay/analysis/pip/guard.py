"""The guard against holes, built from the training distances and the fitted polynomial. `definition` gives its form."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pip.kernel.definition import Definition, Guard
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential.bonds import fragments, lasting_bonds, moving_side
from qcassay.analysis.potential.distances import Floats, distances, pair_atoms
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.training import TrainingData

TETHER_HARTREE = 0.05

_TYPICAL_BOND = 0.16, 2.0
_STEEPNESSES = np.linspace(1.2, 3.0, 91)


def open_guard(atoms: int) -> Guard:
    """A guard that never acts."""
    zeros = np.zeros(len(pair_atoms(atoms)))
    no_bridges = np.empty(0, np.int64), np.empty((0, atoms), bool)
    return Guard(zeros, zeros + 1e30, zeros + 1, zeros, zeros, zeros, zeros, *no_bridges)


def guarded(bare: Definition, data: TrainingData, symmetry: Symmetry, shortest: Floats, longest: Floats) -> Definition:
    atoms = symmetry.atoms
    r = distances(data.sample(5000).coordinates_angstrom)
    # How far the data thin out toward an end tells how far past it the next frames will lie.
    most = 0.2 * (longest - shortest)
    below = np.minimum(symmetry.pooled(lambda v: np.quantile(v, 0.03), r) - shortest, np.minimum(most, 0.1 * shortest))
    above = np.minimum(longest - symmetry.pooled(lambda v: np.quantile(v, 0.97), r), most)
    inner, outer = shortest - np.maximum(below, 0.01 * shortest), longest + np.maximum(above, 0.01)

    bonds = symmetry.pooled(np.all, lasting_bonds(data.symbols, np.vstack([r, longest]))).astype(bool)
    sides = {bond: moving_side(bonds, bond, atoms) for bond in np.flatnonzero(bonds).tolist()}
    bridges = {bond: side for bond, side in sides.items() if not side[pair_atoms(atoms)[bond, 0]]}
    curves = np.zeros((3, len(bonds)))
    kernel, lowest = Kernel(bare), data.coordinates_angstrom[np.argsort(data.energies_hartree)[:8]]
    for pairs in symmetry.pair_classes:
        if bonds[first := pairs[0]]:
            lengths = np.linspace(shortest[first], longest[first], 11)[1:-1]
            energies = [_stretched(kernel, lowest, bond, bridges.get(bond), lengths) for bond in pairs]
            curves[:, pairs] = np.array(_morse_through(lengths, np.mean(energies, axis=0)))[:, None]

    # Atoms that the data have seen apart are free to part further.
    joined = np.equal(*fragments(bonds, atoms)[pair_atoms(atoms)].T)
    tether = TETHER_HARTREE * np.where(joined, 1.0, np.exp(-np.maximum(longest - 3.0, 0)))
    return replace(
        bare,
        guard=Guard(
            inner,
            outer,
            np.clip((below + above) / 4, 0.01, 0.1),
            depth=curves[0],
            steepness=curves[1],
            rest=curves[2],
            tether=np.where(bonds, 0.0, tether),
            bridges=np.array(list(bridges), np.int64),
            sides=np.array(list(bridges.values()), bool).reshape(-1, atoms),
        ),
    )


def _stretched(kernel: Kernel, frames: Floats, bond: int, side: NDArray[np.bool_] | None, lengths: Floats) -> Floats:
    """The frames' mean energy with one bond at each length: by moving its side or, in a ring, its two atoms."""
    first, second = pair_atoms(frames.shape[1])[bond]
    shares = np.eye(frames.shape[1])[second] / 2 - np.eye(frames.shape[1])[first] / 2 if side is None else side
    along = frames[:, second] - frames[:, first]
    changes = (lengths[:, None] / np.linalg.norm(along, axis=1) - 1)[..., None] * along
    moved = frames + shares[:, None] * changes[:, :, None]
    energies, _ = kernel.batch(moved.reshape(-1, *frames.shape[1:]), with_gradients=False)
    return energies.reshape(len(lengths), -1).mean(axis=1)


def _morse_through(lengths: Floats, energies: Floats) -> tuple[float, float, float]:
    """Depth, steepness and rest length. For a given steepness the curve is linear in 1, u and u², u = exp(−β r)."""
    middle = float(lengths.mean())
    best, least = (*_TYPICAL_BOND, middle), np.inf
    for steepness in _STEEPNESSES:
        powers = np.exp(-steepness * (lengths - middle))[:, None] ** np.arange(3)
        weights = np.linalg.lstsq(powers, energies - energies.min())[0]
        _, linear, square = weights
        error = float(np.linalg.norm(powers @ weights - (energies - energies.min())))
        if error < least and linear < 0 < square:
            depth, rest = linear**2 / (4 * square), middle - np.log(-linear / (2 * square)) / steepness
            if 0.02 < depth < 1 and lengths[0] <= rest <= lengths[-1]:
                best, least = (depth, steepness, rest), error
    return best
