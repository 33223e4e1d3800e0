"""The non-local correlation of Vydrov and Van Voorhis (2010), which is most of the cost of ωB97M-V in PySCF.

E = ∫ρ [β + ½ ∫ρ′ Φ], with Φ = −3 / (2 g g′ (g + g′)) and g = ω r² + κ. Here each pair of points is visited once,
in a loop that the compiler vectorises.
"""

from collections.abc import Iterator

import numba
import numpy as np
from pyscf import dft, gto

from qcassay.engines.arrays import Array

_EMPTY_DENSITY = 1e-8


class NonlocalCorrelation:
    def __init__(self, molecule: gto.Mole, grid: dft.Grids, xc: str) -> None:
        self._molecule, self._grid = molecule, grid
        self._numint = dft.numint.NumInt()
        (((self._b, self._c), self._share),) = self._numint.nlc_coeff(xc)

    def __call__(self, densities: Array) -> tuple[Array, Array]:
        """Energies (batch,) and potentials (batch, n, n) of total densities over atomic orbitals."""
        energies, potentials = zip(*map(self._evaluate, densities), strict=True)
        return self._share * np.array(energies), self._share * np.array(potentials)

    def _evaluate(self, density: Array) -> tuple[float, Array]:
        def blocks() -> Iterator[Array]:
            return (values for values, *_ in self._numint.block_loop(self._molecule, self._grid, deriv=1))

        rho = np.hstack([self._numint.eval_rho(self._molecule, ao, density, xctype="GGA", hermi=1) for ao in blocks()])
        filled = (rho[0] >= _EMPTY_DENSITY) & (self._grid.weights != 0)
        derivatives = np.zeros_like(rho)
        energy, derivatives[:, filled] = self._functional(rho[:, filled], filled)
        derivatives[0] /= 2
        half, start = np.zeros_like(density), 0
        for ao in blocks():
            half += ao[0].T @ np.einsum("xp,xpi->pi", derivatives[:, start : start + ao.shape[1]], ao)
            start += ao.shape[1]
        return energy, half + half.T

    def _functional(self, rho: Array, filled: np.ndarray) -> tuple[float, Array]:
        """The energy, and its derivatives (4, points) with respect to ρ and ∇ρ at each point."""
        density, slope, weights = rho[0], rho[1:], self._grid.weights[filled]
        reduced = (slope**2).sum(axis=0) / density**2
        omega = np.sqrt(self._c * reduced**2 + 4 * np.pi / 3 * density)
        kappa = 1.5 * np.pi * self._b * (density / (9 * np.pi)) ** (1 / 6)
        beta = (3 / self._b**2) ** 0.75 / 32
        x, y, z = np.ascontiguousarray(self._grid.coords[filled].T)
        phi, by_kappa, by_omega = _pair_sums(x, y, z, omega, kappa, weights * density)
        omega_by_density = (2 * np.pi / 3 * density - 2 * self._c * reduced**2) / omega
        by_density = beta + phi + by_kappa * kappa / 6 + by_omega * omega_by_density
        by_slope = 2 * self._c * by_omega * reduced / (omega * density) * slope
        return float(weights * density @ (beta + phi / 2)), weights * np.vstack([by_density, by_slope])


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _pair_sums(x: Array, y: Array, z: Array, omega: Array, kappa: Array, charge: Array) -> tuple[Array, Array, Array]:
    """At each point, ∫ρ′ Φ and its derivatives with respect to the κ and the ω of that point."""
    count = len(x)
    own = charge / (2 * kappa**3)
    phi, by_kappa, by_omega = own.copy(), 1.5 * own / kappa, np.zeros(count)
    for i in range(count):
        xi, yi, zi, omega_i, kappa_i, charge_i = x[i], y[i], z[i], omega[i], kappa[i], charge[i]
        phi_i = by_kappa_i = by_omega_i = 0.0
        for j in range(i):
            r2 = (x[j] - xi) ** 2 + (y[j] - yi) ** 2 + (z[j] - zi) ** 2
            gi, gj = omega_i * r2 + kappa_i, omega[j] * r2 + kappa[j]
            kernel = 1 / (gi * gj * (gi + gj))
            slope_i = charge[j] * kernel**2 * gj * (2 * gi + gj)
            slope_j = charge_i * kernel**2 * gi * (2 * gj + gi)
            phi_i += charge[j] * kernel
            by_kappa_i += slope_i
            by_omega_i += slope_i * r2
            phi[j] += charge_i * kernel
            by_kappa[j] += slope_j
            by_omega[j] += slope_j * r2
        phi[i] += phi_i
        by_kappa[i] += by_kappa_i
        by_omega[i] += by_omega_i
    return -1.5 * phi, 1.5 * by_kappa, 1.5 * by_omega
