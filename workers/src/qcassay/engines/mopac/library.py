"""One SCF through MOPAC's C interface. The wrapper in mopactools cannot pass a spin-polarised density."""

import ctypes
import math
from dataclasses import dataclass

import numpy as np
from ase.data import atomic_masses_legacy
from mopactools import binding

from qcassay.core.structure import Structure
from qcassay.core.units import DEBYE_PER_E_ANGSTROM, KCAL_MOL_PER_HARTREE
from qcassay.engines.arrays import Array

_LIBRARY = binding.libmopac
# The sandbox keeps the time limit.
_NEVER_SECONDS = 10**8
# The length of the DIIS history, under the name that Intel's or GNU's Fortran gives it.
_HISTORY = next(
    ctypes.c_int.in_dll(_LIBRARY, name)
    for name in ("molkst_c_mp_npulay_", "__molkst_c_MOD_npulay")
    if hasattr(_LIBRARY, name)
)


@dataclass(frozen=True)
class Scf:
    """`energy` is the heat of formation in hartree, and `densities` are (2, n, n) over orthogonal atomic orbitals.

    `gradient` is empty unless it was asked for.
    """

    energy: float
    gradient: Array
    dipole_debye: Array
    densities: Array
    is_restricted: bool


def version() -> str:
    text = ctypes.create_string_buffer(64)
    _LIBRARY.get_mopac_version(text)
    return text.value.decode()


def run_scf(
    structure: Structure,
    hamiltonian: int,
    permittivity: float,
    orbitals: int,
    unpaired: int,
    guess: Array | None = None,
    tolerance: float = 1,
    gradient: bool = False,
) -> Scf | None:
    """None if it does not converge. With no guess a singlet is restricted. `tolerance` scales MOPAC's own."""
    # MOPAC 23 writes (history + 1)² numbers into room for max(history², orbital pairs), so with its usual history
    # of 10 any molecule of under 16 orbitals corrupts the heap.
    _HISTORY.value = min(max(math.isqrt(orbitals * (orbitals + 1) // 2) - 1, 1), 10)
    numbers, xyz = np.array(structure.numbers, np.intc), structure.xyz
    system = binding.c_mopac_system(
        natom=len(numbers),
        natom_move=len(numbers) if gradient else 0,
        charge=structure.charge,
        spin=unpaired // 2,
        model=hamiltonian,
        epsilon=permittivity,
        atom=np.ctypeslib.as_ctypes(numbers),
        coord=np.ctypeslib.as_ctypes(xyz.ravel()),
        tolerance=tolerance,
        max_time=_NEVER_SECONDS,
    )
    state, properties = binding.c_mopac_state(), binding.c_mopac_properties()
    if guess is not None:
        lower = np.tri(guess.shape[-1], dtype=bool)
        state.mpack, state.uhf = int(lower.sum()), 1
        _LIBRARY.create_mopac_state(state)
        for packed, density in zip(_packed(state), guess, strict=True):
            packed[:] = density[lower]
    try:
        _LIBRARY.mopac_scf(system, state, properties)
        if properties.nerror or not state.mpack:
            return None
        slope = np.ctypeslib.as_array(properties.coord_deriv, xyz.shape) if gradient else np.empty((0, 3))
        return Scf(
            energy=properties.heat / KCAL_MOL_PER_HARTREE,
            gradient=slope / KCAL_MOL_PER_HARTREE,
            dipole_debye=properties.dipole + _dipole_of_charge(structure),
            densities=_unpacked(state),
            is_restricted=not state.uhf,
        )
    finally:
        _LIBRARY.destroy_mopac_properties(properties)
        _LIBRARY.destroy_mopac_state(state)


def _dipole_of_charge(structure: Structure) -> Array:
    """MOPAC takes an ion's dipole about its centre of mass, and we about the origin."""
    if not structure.charge:
        return np.zeros(3)
    centre = np.average(structure.xyz, axis=0, weights=atomic_masses_legacy[structure.numbers])
    return structure.charge * centre * DEBYE_PER_E_ANGSTROM


def _packed(state: binding.c_mopac_state) -> list[Array]:
    return [
        np.ctypeslib.as_array(pointer, (state.mpack,)) for pointer in (state.pa, state.pb if state.uhf else state.pa)
    ]


def _unpacked(state: binding.c_mopac_state) -> Array:
    lower = np.tri(int((2 * state.mpack) ** 0.5), dtype=bool)
    densities = np.empty((2, *lower.shape))
    densities[:, lower] = densities.mT[:, lower] = _packed(state)
    return densities
