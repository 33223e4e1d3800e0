"""Integration on a molecular grid, with the orbitals' values kept where they fit."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
from pyscf import dft, gto

from qcassay.engines.arrays import Array, Indices
from qcassay.engines.pyscf import settings
from qcassay.engines.pyscf.shared_work import SharedWork, has_room_for

Fineness = Literal["screening", "working", "final"]

_LEVELS = {"screening": 0, "working": 1}
# A function is left out of a block of points where it is below this.
_NEGLIGIBLE = {"screening": 1e-7, "working": 1e-7, "final": 1e-9}
# The values of so many functions times points stay in the processor's cache.
_BLOCK = 2**17
# Points are sorted into cubes of this side, so that a block of them can skip distant functions.
_CUBE_BOHR = 2.5


def build_grid(molecule: gto.Mole, fineness: Fineness, is_nonlocal: bool = False) -> dft.Grids:
    """Not yet built. The final ones are the paper's: (99,590), and SG-1 for VV10."""
    grid = dft.Grids(molecule)
    grid.cutoff = _NEGLIGIBLE[fineness]
    if fineness != "final":
        grid.level = 0 if is_nonlocal else _LEVELS[fineness]
        return grid
    grid.atom_grid = settings.NONLOCAL_GRID if is_nonlocal else settings.GRID
    # SG-1 is defined up to argon; beyond it the same shells are pruned in PySCF's usual way.
    if is_nonlocal and all(0 < gto.charge(symbol) <= 18 for symbol in molecule.elements):
        grid.prune = dft.sg1_prune
    return grid


def _built(grid: dft.Grids) -> dft.Grids:
    """PySCF's own sorting takes longer than the rest of a grid."""
    grid.build(sort_grids=False)
    cubes = np.floor((grid.coords - grid.coords.min(axis=0)) / _CUBE_BOHR).astype(np.int64) % 1024
    order = np.argsort(cubes @ (2**20, 2**10, 1), kind="stable")
    grid.coords, grid.weights = np.asfortranarray(grid.coords[order]), grid.weights[order]
    grid.non0tab = grid.screen_index = grid.make_mask(grid.mol, grid.coords, cutoff=grid.cutoff)
    return grid


class _Block(NamedTuple):
    """`values` is (4, functions, points): the functions and their gradients."""

    points: slice
    functions: Indices
    values: Array


class Quadrature:
    """A density has the rows ρ and ∇ρ, and for a meta-GGA τ. A rough quadrature works in single precision."""

    def __init__(
        self, molecule: gto.Mole, fineness: Fineness, is_nonlocal: bool, is_rough: bool, shared: SharedWork
    ) -> None:
        self._molecule, self._shared = molecule, shared
        self._key = (id(molecule), fineness, is_nonlocal)
        self._precision = np.float32 if is_rough else np.float64
        # The final grid is used once or twice.
        self._is_kept = fineness != "final"
        self.grid = shared.once(("grid", *self._key), lambda: _built(build_grid(molecule, fineness, is_nonlocal)))

    def density(self, orbitals: Array, with_tau: bool) -> Array:
        """(4 or 5, points) of the density matrix C Cᵀ."""
        rows, orbitals = np.zeros((4 + with_tau, self.grid.size)), orbitals.astype(self._precision)
        for points, functions, values in self._blocks():
            on_grid = orbitals[functions].T @ values
            rows[:4, points] = np.einsum("ip,xip->xp", on_grid[0], on_grid)
            if with_tau:
                rows[4, points] = np.einsum("xip,xip->p", on_grid[1:], on_grid[1:]) / 2
        rows[1:4] *= 2
        return rows

    def matrix(self, slopes: Array) -> Array:
        """∂E/∂D over atomic orbitals, from the slopes of E with respect to a density's rows at each point."""
        halved = (slopes * np.array([1 / 2, 1, 1, 1, 1 / 4])[: len(slopes), None]).astype(self._precision)
        half = np.zeros((self._molecule.nao,) * 2)
        for points, functions, values in self._blocks():
            part = values[0] @ np.einsum("xp,xnp->np", halved[:4, points], values).T
            if len(slopes) > 4:
                part += sum(slope @ (slope * halved[4, points]).T for slope in values[1:])
            half[np.ix_(functions, functions)] += part
        return half + half.T

    def _blocks(self) -> Iterable[_Block]:
        def kept() -> list[_Block] | None:
            fits = has_room_for(4 * self.grid.size * self._molecule.nao * np.dtype(self._precision).itemsize)
            return list(self._evaluated()) if fits else None

        return (self._is_kept and self._shared.once(("speed", *self._key, self._precision), kept)) or self._evaluated()

    def _evaluated(self) -> Iterator[_Block]:
        molecule, start = self._molecule, 0
        size = dft.gen_grid.BLKSIZE * max(8, _BLOCK // molecule.nao // dft.gen_grid.BLKSIZE)
        shell_sizes = np.diff(molecule.ao_loc)
        for values, reach, weights, _ in dft.numint.NumInt().block_loop(molecule, self.grid, deriv=1, blksize=size):
            shells = (
                np.ones(molecule.nbas, bool)
                if reach is None
                else reach[: -(-len(weights) // dft.gen_grid.BLKSIZE)].any(axis=0)
            )
            functions = np.flatnonzero(np.repeat(shells, shell_sizes))
            yield _Block(
                slice(start, start + len(weights)),
                functions,
                values.mT.take(functions, axis=1).astype(self._precision, copy=False),
            )
            start += len(weights)
