"""A molecule's dipole moment as a sum of charges on its atoms, each a polynomial in the distances.

    μ = Σᵢ qᵢ(y) · (xᵢ − centroid) + charge · centroid

The charges depend only on distances, so μ turns with the molecule, and an ion's moves with it as it should.
They are the slopes ∂W/∂zᵢ of one invariant polynomial W = Σᵢ zᵢ qᵢ(y), so they follow every permutation of the
symmetry, and one pass of the energy's kernel gives them all.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qcassay.analysis.pip.kernel import polynomial
from qcassay.analysis.pip.kernel.definition import Variables
from qcassay.analysis.pip.kernel.jit import jit
from qcassay.analysis.pip.kernel.lanes import LANES, aligned_vectors
from qcassay.analysis.pip.kernel.tables import BATCH_ROWS, Tables, factorise, lay_out
from qcassay.analysis.potential.distances import Floats, Integers, distances
from qcassay.core.units import DEBYE_PER_E_ANGSTROM

# Beyond the data, a distance levels off over this length, so that the charges stay bounded.
SOFTNESS_ANGSTROM = 0.1


@dataclass(frozen=True, eq=False)
class DipoleSurface:
    """The factors of `monomials` count the atoms' z first, and then the pairs' y. `inner` and `outer` are for pairs."""

    atoms: int
    charge: int
    variables: Variables
    inner: Floats
    outer: Floats
    monomials: Integers
    coefficients: Floats

    def __call__(self, xyz: Floats) -> Floats:
        """(n, 3) in debye, about the origin, for geometries (n, atoms, 3)."""
        centroids = xyz.mean(axis=1)
        own = np.einsum("na,nak->nk", self._charges(xyz), xyz - centroids[:, None])
        return (own + self.charge * centroids) * DEBYE_PER_E_ANGSTROM

    def _charges(self, xyz: Floats) -> Floats:
        r, charges = distances(xyz), np.empty(xyz.shape[:2])
        edges = np.clip(r, self.inner, self.outer)
        y, _ = self.variables(edges + SOFTNESS_ANGSTROM * np.tanh((r - edges) / SOFTNESS_ANGSTROM))
        count, rows = self.variable_count, BATCH_ROWS * len(self._tables.band_ends)
        _slopes_in_z(np.ascontiguousarray(y), charges, aligned_vectors(count, count, rows, rows), tuple(self._tables))
        return charges

    @cached_property
    def _tables(self) -> Tables:
        return lay_out(*factorise(self.monomials, self.coefficients, self.variable_count), BATCH_ROWS)

    @property
    def variable_count(self) -> int:
        return self.atoms + len(self.inner)


@jit
def _slopes_in_z(y: Floats, charges: Floats, vectors: tuple[Floats, ...], tables: Tables) -> None:
    """W is linear in z, so its slopes are the same at any z."""
    values, slopes, prefixes, adjoints = vectors
    atoms = charges.shape[1]
    for k in range(len(values)):
        values[k] = 0.0
    for first in range(0, len(y), LANES):
        lanes = min(LANES, len(y) - first)
        for lane in range(lanes):
            for p in range(y.shape[1]):
                values[(atoms + p) * LANES + lane] = y[first + lane, p]
        polynomial.of_batch(values, slopes, prefixes, adjoints, tables, True)
        for lane in range(lanes):
            for atom in range(atoms):
                charges[first + lane, atom] = slopes[atom * LANES + lane]
