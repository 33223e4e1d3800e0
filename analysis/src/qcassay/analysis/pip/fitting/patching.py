"""Fills holes: places, far from any data, where the polynomial dives to the minimum or below.

Training frames are distorted at random, and some are then let slide downhill. Each that ends too low becomes an
equation that asks for a high energy there, at a tiny weight. The data outweigh it wherever they say anything, so it
moves only the combinations of terms that they leave free.
"""

from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.linalg import qr, solve_triangular

from qcassay.analysis.pip.basis.terms import Basis
from qcassay.analysis.pip.fitting.solvers import Factor
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.potential.distances import Floats
from qcassay.core.training import TrainingData

_HEAVIEST = 0.02
_ROUNDS = 20
_CLEAN_ROUNDS = 2
_PATCHES_PER_ROUND = 150
_PROBES_PER_ATOM = 1500


def patched(definition: Definition, basis: Basis, factor: Factor, data: TrainingData) -> tuple[Definition, list[str]]:
    """The new definition, whose monomials are those of `basis`, and sentences on what was done."""
    random, frames = np.random.default_rng(0), np.ascontiguousarray(data.coordinates_angstrom, np.float64)
    lowest, span = data.energies_hartree.min(), np.ptp(data.energies_hartree)
    kernel = Kernel(definition)
    # A large molecule's true minimum lies well below all its frames, though within their distances.
    relaxed = _slide(kernel, frames[np.argsort(data.energies_hartree)[:8]], np.geomspace(0.03, 0.001, 60))[-1]
    bottom = min(lowest, kernel.batch(relaxed, with_gradients=False)[0].min())
    # A patch is taken as true to a tenth of the span, and a frame as true to the fit's error.
    error = np.std(kernel.batch(frames, with_gradients=False)[0] - data.energies_hartree)
    weight = min(_HEAVIEST, 10 * error / span)
    least, patches, clean = _LeastChange(len(basis)), 0, 0
    for _ in range(_ROUNDS):
        xyz = _probes(kernel, frames, random)
        energies, _ = kernel.batch(xyz, with_gradients=False)
        low = random.permutation(np.flatnonzero(energies < bottom + 0.05 * span))
        seen = ((*kernel.variables(xyz[probe]), energies[probe]) for probe in low)
        deep = (y for y, guarded, energy in seen if guarded or energy < bottom - 0.01 * span)
        holes = list(islice(deep, _PATCHES_PER_ROUND))
        clean = 0 if holes else clean + 1
        if clean == _CLEAN_ROUNDS:
            break
        if not holes:
            continue
        rows, coefficients = basis.values(np.transpose(holes)), definition.coefficients
        shortfalls = lowest + span - coefficients[basis.starts] @ rows
        change = factor.backward(least.step(factor.forward(weight * rows), weight * shortfalls))
        definition = replace(definition, coefficients=coefficients + change[basis.terms])
        kernel, patches = Kernel(definition), patches + len(holes)
    notes = [f"Raised at {patches:,} distorted geometries where the polynomial dived."] if patches else []
    if not clean:
        notes.append("The last search still found holes. Add frames of higher energy before running dynamics.")
    return definition, notes


def _probes(kernel: Kernel, frames: Floats, random: np.random.Generator) -> Floats:
    """From one atom to all are moved, by 0.1 to 1.5 Å."""
    atoms = frames.shape[1]
    count = _PROBES_PER_ATOM * min(atoms, 12)
    spreads = np.exp(random.uniform(np.log(0.1), np.log(1.5), (count, 1, 1)))
    moved = random.random((count, atoms, 1)) < np.exp(random.uniform(-np.log(atoms), 0, (count, 1, 1)))
    xyz = frames[random.integers(len(frames), size=count)] + spreads * moved * random.normal(size=(count, atoms, 3))
    return np.concatenate([xyz, *_slide(kernel, xyz[: count // 10], np.geomspace(0.15, 0.03, 20))[4::5]])


def _slide(kernel: Kernel, xyz: Floats, steps_angstrom: Floats) -> list[Floats]:
    """The geometries after each step of steepest descent."""
    path = [np.ascontiguousarray(xyz, np.float64)]
    for step in steps_angstrom:
        _, gradients = kernel.batch(path[-1], with_gradients=True)
        path.append(path[-1] - step * gradients / (np.abs(gradients).max(axis=(1, 2), keepdims=True) + 1e-30))
    return path[1:]


class _LeastChange:
    """Minimises |z|² + |Wᵀz − shortfalls|² as columns join W, through the QR factors of W stacked on the identity.

    With z = Lᵀ·change, the first part is what the change costs the fit. Its normal equations would lose every digit.
    """

    def __init__(self, terms: int) -> None:
        self._q = np.empty((terms, 0))

    def step(self, columns: Floats, shortfalls: Floats) -> Floats:
        """The further z, given the new columns' shortfalls after all earlier steps."""
        terms, count = columns.shape
        earlier = np.pad(self._q, ((0, count), (0, 0)))
        new = np.vstack([columns, np.zeros((earlier.shape[1], count)), np.eye(count)])
        for _ in range(2):
            new -= earlier @ (earlier.T @ new)
        q, r = qr(new, mode="economic", check_finite=False)
        self._q = np.hstack([earlier, q])
        return q[:terms] @ solve_triangular(r, shortfalls, "T", check_finite=False)
