"""A small force field for the difference between two methods, which holds in conformers that the data never saw.

Most of that difference lies in the bonds and angles, which a torsion does not change. Terms for those take it up, so
that the few terms that tell conformers apart, torsions and short contacts, learn only what is theirs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import solve

from qcassay.analysis.pip.fitting.moves import is_cluster
from qcassay.analysis.pip.fitting.weights import Weighted
from qcassay.analysis.potential.bonds import covalent_lengths, lasting_bonds
from qcassay.analysis.potential.distances import Floats, Integers, distances, pair_atoms, pair_matrix
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.training import TrainingData

# Points (…, places, atoms of a place, 3) give values (…, places, functions). They are complex, to be differentiated.
Functions = Callable[[NDArray], NDArray]

# Ridges for each frame, on coefficients in hartree. A contact is 1 at this gap beyond a covalent bond.
_VALENCE_RIDGE, _COUPLING_RIDGE, _TORSION_RIDGE, _HYDROGEN_BOND_RIDGE, _CONTACT_RIDGE = 1e-8, 1e-4, 1e-2, 0.05, 0.3
# Between fragments the contacts are all that there is to learn, and no bonds or angles can be mistaken for them.
_CLUSTER_CONTACT_RIDGE = 0.005
_CONTACT_GAP_ANGSTROM = 1.0
_CONTACT_DECAYS_PER_ANGSTROM = np.array([2.0, 3.0, 4.0])
# Besides, for few frames: the square of a usual misfit over a usual coefficient.
_LEAST_RIDGE = 1e-3
_IMAGINARY_STEP = 1e-20
_FRAMES_AT_ONCE = 200


@dataclass(frozen=True, eq=False)
class _Family:
    """The same functions at many places. `kinds` numbers the places, and those of one kind share coefficients."""

    functions: Functions
    places: Integers
    kinds: Integers
    ridge: float

    def rows(self, xyz: Floats) -> tuple[Floats, sparse.csr_array]:
        """The terms (frames, terms), and their derivatives (frames · atoms · 3, terms)."""
        points, (frames, atoms, _) = xyz[:, self.places], xyz.shape
        steps = 1j * _IMAGINARY_STEP * np.eye(points[0, 0].size).reshape(-1, 1, 1, *points.shape[2:])
        stepped = self.functions(points + steps)
        count = stepped.shape[-1]
        values = stepped[0].real.transpose(0, 2, 1) @ np.eye(self.kinds.max() + 1)[self.kinds]
        coordinates = (3 * self.places[:, :, None] + np.arange(3)).reshape(len(self.places), -1).T
        rows = coordinates[:, None, :, None] + 3 * atoms * np.arange(frames)[:, None, None]
        columns = self.kinds[:, None] + values.shape[-1] * np.arange(count)
        entries = tuple(np.broadcast_to(indices, stepped.shape).ravel() for indices in (rows, columns))
        slopes = sparse.csr_array((stepped.imag.ravel() / _IMAGINARY_STEP, entries), (xyz.size, values[0].size))
        return values.reshape(frames, -1), slopes


@dataclass(frozen=True, eq=False)
class ForceField:
    """The first coefficient is a constant."""

    families: list[_Family]
    coefficients: Floats

    @classmethod
    def fitted(cls, frames: Weighted, symmetry: Symmetry) -> Self:
        data = frames.data
        families, zero = list(_families(data, symmetry)), data.energies_hartree[0]
        ridges = [np.full(each.rows(data.coordinates_angstrom[:1])[0].size, each.ridge) for each in families]
        ridges = np.concatenate(ridges) * np.square(frames.energy_weights).sum() + _LEAST_RIDGE
        normal, right = np.diag(np.append(0, ridges)), np.zeros(len(ridges) + 1)
        for start in range(0, len(frames), _FRAMES_AT_ONCE):
            part = frames.take(slice(start, start + _FRAMES_AT_ONCE))
            values, slopes = _rows(families, part.data.coordinates_angstrom)
            values *= part.energy_weights[:, None]
            normal += values.T @ values
            right += values.T @ (part.energy_weights * (part.data.energies_hartree - zero))
            if (gradients := part.data.gradients_hartree_per_angstrom) is not None:
                weights = np.repeat(part.gradient_weights * part.data.has_gradient[:, None], 3)
                slopes = sparse.diags_array(weights) @ slopes
                normal += (slopes.T @ slopes).toarray()
                right += slopes.T @ (weights * np.nan_to_num(gradients).ravel())
        coefficients = solve(normal, right, assume_a="pos")
        coefficients[0] += zero
        return cls(families, coefficients)

    def __call__(self, xyz: Floats, with_gradients: bool = True) -> tuple[Floats, Floats]:
        """Energies and gradients of a batch."""
        energies, gradients = [], []
        for start in range(0, len(xyz), _FRAMES_AT_ONCE):
            values, slopes = _rows(self.families, xyz[start : start + _FRAMES_AT_ONCE])
            energies.append(values @ self.coefficients)
            gradients.append(slopes @ self.coefficients)
        return np.concatenate(energies), np.concatenate(gradients).reshape(xyz.shape)


def _rows(families: list[_Family], xyz: Floats) -> tuple[Floats, sparse.csr_array]:
    constant = np.ones((len(xyz), 1)), sparse.csr_array((xyz.size, 1))
    values, slopes = zip(constant, *(family.rows(xyz) for family in families), strict=True)
    return np.hstack(values), sparse.hstack(slopes, format="csr")


def _families(data: TrainingData, symmetry: Symmetry) -> Iterator[_Family]:
    symbols, r = data.symbols, distances(data.coordinates_angstrom)
    atoms, elements = len(symbols), np.array(symbols)
    bonded = pair_matrix(lasting_bonds(symbols, r), atoms)
    stiff = (bonded | (bonded @ bonded)) & ~np.eye(atoms, dtype=bool)
    # Atoms that the symmetry exchanges may still differ in their bonds, as in a small molecule.
    classes = pair_matrix(symmetry.pooled(np.min, np.arange(r.shape[1])), atoms) * 3 + stiff + bonded
    usual = pair_matrix(np.median(r, axis=0), atoms)
    for each in np.unique(classes):
        usual[classes == each] = np.median(usual[classes == each])

    def family(functions: Functions, places: Integers, kinds: list, ridge: float) -> Iterator[_Family]:
        if len(places):
            yield _Family(functions, places, np.unique(kinds, axis=0, return_inverse=True)[1], ridge)

    pairs = pair_atoms(atoms)[stiff[*pair_atoms(atoms).T]]
    yield from family(partial(_stretches, usual[*pairs.T]), pairs, list(classes[*pairs.T]), _VALENCE_RIDGE)

    triples = [(i, j, k) for j in range(atoms) for i, k in combinations(np.flatnonzero(stiff[j]), 2)]
    kinds = [(*sorted([classes[i, j], classes[j, k]]), classes[i, k]) for i, j, k in triples]
    places = np.array(triples, np.int64).reshape(-1, 3)
    yield from family(partial(_couplings, usual[places[:, ::2], places[:, [1]]]), places, kinds, _COUPLING_RIDGE)

    chains = [
        (i, j, k, m)
        for j, k in np.argwhere(np.triu(bonded))
        for i, m in product(np.flatnonzero(bonded[j]), np.flatnonzero(bonded[k]))
        if len({i, j, k, m}) == 4
    ]
    yield from family(_torsions, np.array(chains), [classes[j, k] for _, j, k, _ in chains], _TORSION_RIDGE)

    polar = (elements == "H") & ~bonded[:, elements == "C"].any(axis=1)
    types, lengths = np.where(polar, "polar H", elements), pair_matrix(covalent_lengths(symbols), atoms)
    loose = pair_atoms(atoms)[~stiff[*pair_atoms(atoms).T]]
    hydrogen_bonds = polar[loose].any(axis=1) & ~np.isin(elements, ["H", "C"])[loose].all(axis=1)
    contact_ridge = _CLUSTER_CONTACT_RIDGE if is_cluster(data) else _CONTACT_RIDGE
    for pairs, ridge in (loose[hydrogen_bonds], _HYDROGEN_BOND_RIDGE), (loose[~hydrogen_bonds], contact_ridge):
        yield from family(
            partial(_contacts, lengths[*pairs.T]), pairs, [" ".join(sorted(two)) for two in types[pairs]], ridge
        )


def _length(vectors: NDArray) -> NDArray:
    return np.sqrt(np.square(vectors).sum(axis=-1))


def _stretches(usual: Floats, points: NDArray) -> NDArray:
    return _stretch(points[..., 1, :] - points[..., 0, :], usual)[..., None] ** np.arange(1, 3)


def _couplings(usual: Floats, points: NDArray) -> NDArray:
    """Of the stretches of two pairs that share their middle atom."""
    return _stretch(points[..., ::2, :] - points[..., [1], :], usual).prod(axis=-1, keepdims=True)


def _stretch(vectors: NDArray, usual: Floats) -> NDArray:
    """In ångström while it is small. It levels off as a bond breaks."""
    return 1 - np.exp(usual - _length(vectors))


def _torsions(points: NDArray) -> NDArray:
    """cos 2φ and cos 3φ, times powers of the two angles' sines that keep them smooth where atoms fall in line."""
    bonds = np.diff(points, axis=-2)
    bonds /= _length(bonds)[..., None]
    first, second, across = ((bonds[..., i, :] * bonds[..., j, :]).sum(axis=-1) for i, j in ((0, 1), (1, 2), (0, 2)))
    cosine, sines_squared = first * second - across, (1 - first**2) * (1 - second**2)
    return np.stack([2 * cosine**2 - sines_squared, 4 * cosine**3 - 3 * cosine * sines_squared], axis=-1)


def _contacts(covalent: Floats, points: NDArray) -> NDArray:
    gaps = _length(points[..., 1, :] - points[..., 0, :]) - covalent - _CONTACT_GAP_ANGSTROM
    return np.exp(-gaps[..., None] * _CONTACT_DECAYS_PER_ANGSTROM)
