"""The non-local correlation of Vydrov and Van Voorhis (2010), which is most of the cost of ωB97M-V in PySCF.

E = ∫ρ [β + ½ ∫ρ′ Φ], with Φ = −3 / (2 g g′ (g + g′)) and g = ω r² + κ. Here each pair of points is visited once,
in a loop that the compiler vectorises.
"""

import numba
import numpy as np
from pyscf import dft

from qcassay.engines.arrays import Array

_EMPTY_DENSITY = 1e-8


def nonlocal_correlation(rho: Array, grid: dft.Grids, xc: str) -> tuple[float, Array]:
    """The energy of ρ and ∇ρ (4, points), and its derivatives with respect to them at each point."""
    (((b, c), share),) = dft.libxc.nlc_coeff(xc)
    filled = (rho[0] >= _EMPTY_DENSITY) & (grid.weights != 0)
    density, slope, weights = rho[0, filled], rho[1:, filled], grid.weights[filled]
    reduced = (slope**2).sum(axis=0) / density**2
    omega = np.sqrt(c * reduced**2 + 4 * np.pi / 3 * density)
    kappa = 1.5 * np.pi * b * (density / (9 * np.pi)) ** (1 / 6)
    beta = (3 / b**2) ** 0.75 / 32
    x, y, z = np.ascontiguousarray(grid.coords[filled].T)
    phi, by_kappa, by_omega = _pair_sums(x, y, z, omega, kappa, weights * density)
    omega_by_density = (2 * np.pi / 3 * density - 2 * c * reduced**2) / omega
    by_density = beta + phi + by_kappa * kappa / 6 + by_omega * omega_by_density
    by_slope = 2 * c * by_omega * reduced / (omega * density) * slope
    derivatives = np.zeros_like(rho)
    derivatives[:, filled] = share * weights * np.vstack([by_density, by_slope])
    return float(share * weights * density @ (beta + phi / 2)), derivatives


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
