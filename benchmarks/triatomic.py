"""The exact levels of a triatomic with no angular momentum, as a check on `pes spectrum`.

It shares nothing with the product's solver: Jacobi's coordinates, the waves of a box, and Legendre's polynomials.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from qcassay.analysis.pes import Molecule
from qcassay.core.units import CM1_PER_HARTREE

_WALL_HARTREE = 0.2


def exact_levels_cm1(minimum: Molecule, count: int, reach_angstrom: float, radii: int, angles: int) -> np.ndarray:
    """Above the ground state. Atom 1 is in the middle, and each length runs that far out and 0.7 of it in."""
    middle, end, other = minimum.inertia[:, 0]
    share, rest = end / (middle + end), minimum.xyz - minimum.xyz[0]
    masses = middle * share, other * (middle + end) / (middle + end + other)
    n = np.arange(1, radii + 1)
    steps, box = reach_angstrom * (1.7 * n / (radii + 1) - 0.7), np.sin(np.pi * np.outer(n, n) / (radii + 1))
    squared_momenta = 2 / (radii + 1) * box * (np.pi * n / (1.7 * reach_angstrom)) ** 2 @ box
    j = np.arange(angles)
    cosines, polynomials = np.linalg.eigh(np.diag(j[1:] / np.sqrt(4 * j[1:] ** 2 - 1), -1))
    squared_turning = polynomials.T * (j * (j + 1)) @ polynomials

    lengths = (np.linalg.norm(arm) + steps for arm in (rest[1], rest[2] - share * rest[1]))
    r, far, cosine = np.meshgrid(*lengths, cosines, indexing="ij")
    xyz = np.zeros((r.size, 3, 3))
    xyz[:, 1, 0], xyz[:, 2, 0], xyz[:, 2, 1] = (
        r.ravel(),
        (share * r + far * cosine).ravel(),
        (far * np.sqrt(1 - cosine**2)).ravel(),
    )
    heights = np.minimum(minimum.energy(xyz) - minimum.energy(minimum.xyz), _WALL_HARTREE).reshape(r.shape)

    def hamiltonian(flat: np.ndarray) -> np.ndarray:
        psi = flat.reshape(r.shape)
        kinetic = np.tensordot(squared_momenta, psi, 1) / masses[0] + squared_momenta @ psi / masses[1]
        kinetic += (1 / (masses[0] * r**2) + 1 / (masses[1] * far**2)) * (psi @ squared_turning)
        return (heights * psi + kinetic / 2).ravel()

    start = np.exp(-heights.ravel() / 0.01) * np.random.default_rng(0).random(r.size)
    operator = LinearOperator((r.size, r.size), hamiltonian, dtype=float)
    ground, *excited = np.sort(eigsh(operator, count + 1, which="SA", v0=start, tol=1e-7)[0])
    return (np.array(excited) - ground) * CM1_PER_HARTREE
