"""The node of a tunnelling doublet's upper state: the zero of a function that changes sign from well to well."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from qcassay.analysis.pes.coordinates import bond_matrix
from qcassay.analysis.pes.equivalents import Exchange, exchange_between
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.saddles import Saddle
from qcassay.analysis.pes.vibrations import harmonic_analysis
from qcassay.analysis.potential.distances import Floats

Atoms = tuple[int, ...]

_MOST_PAIRS = 4
_PROBE_ANGSTROM, _INVARIANT_HARTREE = 0.05, 1e-7
# The node is square enough to the pass once its normal and the imaginary mode have this cosine.
_SQUARE = 0.97


@dataclass(frozen=True, eq=False)
class Node:
    """s = Σ weight · coordinate, where two atoms give their distance and four the signed volume that they span.

    Each coordinate comes with its image under the exchange of the wells, so s is exactly odd.
    """

    terms: tuple[tuple[float, Atoms], ...]
    exchange: Exchange
    inertia: Floats

    @classmethod
    def through(cls, molecule: Molecule, saddle: Saddle) -> Self | None:
        """Square to the imaginary mode. None unless the saddle point lies between two copies of one minimum."""
        near, far = saddle.ends
        if not (near and far):
            return None
        if not (exchange := exchange_between(molecule, near.coordinates_angstrom, far.coordinates_angstrom)):
            return None
        top, roots = saddle.coordinates_angstrom, np.sqrt(molecule.inertia)
        # A surface that was fitted without this symmetry has two wells that are only nearly alike.
        probe = top + np.random.default_rng(0).normal(0, _PROBE_ANGSTROM, top.shape)
        if abs(molecule.energy(probe[exchange.permutation]) - molecule.energy(probe)) > _INVARIANT_HARTREE:
            return None
        mode = (roots * harmonic_analysis(molecule, top, molecule.masses_amu).modes[0]).ravel()
        mode /= np.linalg.norm(mode)
        pairs = [
            cls(_odd_pair(atoms, exchange), exchange, molecule.inertia) for atoms in _coordinates(molecule.symbols, top)
        ]
        normals = np.array([(pair.with_gradient(top[None])[1] / roots).ravel() for pair in pairs])
        chosen, weights = _few_that_span(normals, mode, (roots**-2).sum() ** 0.5)
        terms = [
            (weight * sign, atoms) for k, weight in zip(chosen, weights, strict=True) for sign, atoms in pairs[k].terms
        ]
        return cls(tuple(terms), exchange, molecule.inertia)

    def with_gradient(self, xyz: Floats) -> tuple[Floats, Floats]:
        """For geometries (n, atoms, 3)."""
        values, gradients = np.zeros(len(xyz)), np.zeros(xyz.shape)
        for weight, (first, *others) in self.terms:
            arms = [xyz[:, atom] - xyz[:, first] for atom in others]
            if len(arms) == 1:
                slopes = [arms[0] / np.sqrt(np.einsum("nk,nk->n", arms[0], arms[0]))[:, None]]
            else:
                slopes = [np.cross(arms[k - 2], arms[k - 1]) for k in range(3)]
            values += weight * np.einsum("nk,nk->n", arms[0], slopes[0])
            for atom, slope in zip(others, slopes, strict=True):
                gradients[:, atom] += weight * slope
                gradients[:, first] -= weight * slope
        return values, gradients

    def distance(self, xyz: Floats) -> Floats:
        """To the node, with its side as the sign, in units in which a walker's variance grows as the time."""
        values, gradients = self.with_gradient(xyz)
        return values / np.sqrt(np.einsum("nak,nak,a->n", gradients, gradients, 1 / self.inertia[:, 0]))


def _coordinates(symbols: tuple[str, ...], xyz: Floats) -> list[Atoms]:
    """All distances, and the volumes of dihedrals and of three bonds at an atom."""
    neighbours = [np.flatnonzero(row).tolist() for row in bond_matrix(symbols, xyz)]
    stars = [(atom, *three) for atom, near in enumerate(neighbours) for three in combinations(near, 3)]
    chains = [
        (i, j, k, m)
        for j, near in enumerate(neighbours)
        for k in near
        for i in near
        for m in neighbours[k]
        if j < k and len({i, j, k, m}) == 4
    ]
    return [*combinations(range(len(xyz)), 2), *stars, *chains]


def _odd_pair(atoms: Atoms, exchange: Exchange) -> tuple[tuple[float, Atoms], ...]:
    sign = exchange.handedness if len(atoms) == 4 else 1
    return (1.0, atoms), (-sign, tuple(exchange.permutation[list(atoms)].tolist()))


def _few_that_span(rows: Floats, wanted: Floats, scale: float) -> tuple[list[int], Floats]:
    """Matching pursuit. Rows far shorter than `scale` are those of coordinates that the exchange leaves alone."""
    lengths, left = np.linalg.norm(rows, axis=1) + 1e-3 * scale, wanted
    chosen: list[int] = []
    while len(chosen) < _MOST_PAIRS and left @ left > 1 - _SQUARE**2:
        chosen.append(int(np.argmax(np.abs(rows @ left) / lengths)))
        weights: Floats = np.linalg.lstsq(rows[chosen].T, wanted)[0].astype(float)
        left = wanted - weights @ rows[chosen]
    return chosen, weights
