"""Changes that dynamics would be slow to find: turned torsions, stretched bonds, fragments that part or meet."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from qcassay.analysis.potential.bonds import bridges, covalent_lengths, fragments, lasting_bonds
from qcassay.analysis.potential.distances import Floats, distances, pair_atoms, pair_matrix
from qcassay.core.bonds import BONDED
from qcassay.core.training import TrainingData

# Beyond this the variables of the pairs between two fragments have died away.
_PARTED_ANGSTROM = 12.0
_SHORTENED_ANGSTROM, _STRETCHED_ANGSTROM, _STRETCHED_IN_RING_ANGSTROM = 0.25, 0.7, 0.35
_SHAKEN_ANGSTROM = 0.05, 0.3
# A move may not bring unbonded atoms nearer than this many covalent lengths, or bonded ones nearer than that.
_CLASH, _CRUSH = 1.55, 0.7
_CLOSEST_UNBONDED_ANGSTROM = 1.2
_LONGEST_ANGSTROM = 0.6
# Colliding fragments stop this far short of a covalent bond.
_GAP_ANGSTROM = 0.3, 1.4
_TRIES, _SAMPLE_FRAMES = 20, 3000


class Moves:
    """Each method takes one geometry and gives another, or None if the molecule has no such motion."""

    def __init__(self, data: TrainingData, random: np.random.Generator) -> None:
        symbols, r = data.symbols, distances(data.sample(_SAMPLE_FRAMES).coordinates_angstrom)
        lasting = lasting_bonds(symbols, r)
        self._atoms, self._lasting, self._random = len(symbols), lasting, random
        self._ends, self._lengths = pair_atoms(len(symbols)), covalent_lengths(symbols)
        self._longest = np.where(lasting, np.maximum(r.max(axis=0), np.median(r, axis=0) + _LONGEST_ANGSTROM), np.inf)
        hydrogens = np.array(symbols) == "H"
        self._heavy_pairs = ~hydrogens[self._ends].any(axis=1)
        self._mobile_hydrogens = np.flatnonzero(hydrogens & ~pair_matrix(lasting, len(symbols)).any(axis=1))
        self._pair_numbers = pair_matrix(np.arange(len(lasting)), len(symbols))
        self._bridges = lru_cache(maxsize=64)(self._find_bridges)
        parted = [fragments(self._bonds(own), self._atoms).any() for own in r[:: len(r) // 50 + 1]]
        self.of_cluster = bool(np.mean(parted) > 0.5)

    def apply(self, frames: Floats, shares: dict[str, float]) -> Floats:
        """Each frame after one of the moves, which are named and drawn by their shares, or else as it was."""
        names = self._random.choice([*shares, ""], len(frames), p=[*shares.values(), max(1 - sum(shares.values()), 0)])
        moved = [self._tried(name, xyz) if name else xyz for name, xyz in zip(names, frames, strict=True)]
        return np.reshape(moved, frames.shape)

    def turn(self, xyz: Floats, bonds: NDArray[np.bool_]) -> Floats | None:
        """About one bond, and often more."""
        sides = self._bridges(bonds.tobytes())
        axes = [bond for bond, side in sides.items() if 1 < side.sum() < self._atoms - 1]
        if not axes:
            return None
        # Turning a larger part reaches more that is new.
        sizes = np.array([min(sides[bond].sum(), (~sides[bond]).sum()) for bond in axes])
        count, xyz = min(len(axes), self._random.geometric(0.6)), xyz.copy()
        for bond in self._random.choice(axes, count, replace=False, p=sizes / sizes.sum()):
            first, second = xyz[self._ends[bond]]
            turn = (second - first) / np.linalg.norm(second - first) * self._random.uniform(-np.pi, np.pi)
            xyz[sides[bond]] = first + Rotation.from_rotvec(turn).apply(xyz[sides[bond]] - first)
        return xyz

    def stretch(self, xyz: Floats, bonds: NDArray[np.bool_]) -> Floats | None:
        if not bonds.any():
            return None
        bond = self._random.choice(np.flatnonzero(bonds))
        first, second = self._ends[bond]
        side = self._bridges(bonds.tobytes()).get(bond)
        shares = (np.eye(self._atoms)[second] - np.eye(self._atoms)[first]) / 2 if side is None else side
        longest = _STRETCHED_IN_RING_ANGSTROM if side is None else _STRETCHED_ANGSTROM
        along = (xyz[second] - xyz[first]) / np.linalg.norm(xyz[second] - xyz[first])
        return xyz + shares[:, None] * along * self._random.uniform(-_SHORTENED_ANGSTROM, longest)

    def shake(self, xyz: Floats, bonds: NDArray[np.bool_]) -> Floats:
        """One atom and those bonded to it, which bends angles far further than heat does."""
        atom = self._random.integers(self._atoms)
        shaken = pair_matrix(bonds, self._atoms)[atom] | (np.arange(self._atoms) == atom)
        return xyz + shaken[:, None] * self._random.normal(0, self._random.uniform(*_SHAKEN_ANGSTROM), xyz.shape)

    def part(self, xyz: Floats, bonds: NDArray[np.bool_]) -> Floats | None:
        """One fragment away from the rest: mostly not far, where the energy changes most, and often turned."""
        labels = fragments(bonds, self._atoms)
        if not labels.any():
            return None
        leaving, xyz = labels == self._random.integers(labels.max() + 1), xyz.copy()
        centre = xyz[leaving].mean(axis=0)
        away = centre - xyz[~leaving].mean(axis=0) + self._random.normal(0, 0.3, 3)
        further = _PARTED_ANGSTROM * self._random.random() ** 2.5
        turn = Rotation.from_rotvec(self._random.normal(size=3) * 2 * self._random.random() ** 2)
        xyz[leaving] = centre + turn.apply(xyz[leaving] - centre) + further * away / np.linalg.norm(away)
        return xyz

    def collide(self, xyz: Floats, bonds: NDArray[np.bool_]) -> Floats | None:
        """One fragment, turned at random, against the rest from any side. Dynamics seldom climb that wall."""
        labels = fragments(bonds, self._atoms)
        if not labels.any():
            return None
        coming, xyz = labels == self._random.integers(labels.max() + 1), xyz.copy()
        turned = Rotation.random(random_state=self._random).apply(xyz[coming] - xyz[coming].mean(axis=0))
        side = Rotation.random(random_state=self._random).apply([1, 0, 0])
        path = (
            self._random.choice(xyz[~coming]) + turned + np.arange(2 * _PARTED_ANGSTROM, 0, -0.1)[:, None, None] * side
        )
        gaps = np.linalg.norm(path[:, :, None] - xyz[~coming], axis=-1)
        contacts = pair_matrix(self._lengths, self._atoms)[np.ix_(coming, ~coming)] + self._random.uniform(
            *_GAP_ANGSTROM
        )
        xyz[coming] = path[(gaps < contacts).any(axis=(1, 2)).argmax()]
        return xyz

    def keeps_bonds(self, frames: Floats) -> NDArray[np.bool_]:
        """Short of the longest stretch, so that the frames end at a sharp edge and not in a few stragglers."""
        return np.asarray((distances(frames) <= self._longest).all(axis=1))

    def _tried(self, name: str, xyz: Floats) -> Floats:
        r = distances(xyz)
        bonds = self._bonds(r)
        unbonded = np.maximum(_CLASH * self._lengths, _CLOSEST_UNBONDED_ANGSTROM)
        nearest = np.where(bonds, _CRUSH * self._lengths, np.minimum(unbonded, 0.8 * r))
        for _ in range(_TRIES):
            moved = getattr(self, name)(xyz, bonds)
            if moved is None:
                break
            if name == "collide" or (distances(moved) > nearest).all():
                return moved
        return xyz

    def _bonds(self, r: Floats) -> NDArray[np.bool_]:
        """A hydrogen that moves between atoms belongs to the nearest, so that no move leaves it alone."""
        bonds = self._lasting | (self._heavy_pairs & (r < BONDED * self._lengths))
        apart = pair_matrix(r / self._lengths, self._atoms) + np.diag(np.full(self._atoms, np.inf))
        bonds[self._pair_numbers[self._mobile_hydrogens, apart[self._mobile_hydrogens].argmin(axis=1)]] = True
        return bonds

    def _find_bridges(self, packed: bytes) -> dict[int, NDArray[np.bool_]]:
        return bridges(np.frombuffer(packed, bool), self._atoms)


def is_cluster(data: TrainingData) -> bool:
    """Whether most frames hold several fragments."""
    return Moves(data, np.random.default_rng(0)).of_cluster
