"""Which spins to try, and spin-polarised densities to start from. Every engine's search shares these."""

from itertools import combinations, product
from math import comb

import numpy as np

from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.engines.arrays import Array, Indices
from qcassay.methods import Solution

Electrons = tuple[int, int]

PROMISING_SPIN_HARTREE = 0.04

# Enough for every charge of H8, and for neutral H10.
_MAX_PATTERNS = 1024
_MAX_RADICAL_CENTRES = 4
_RADICAL_CONTAMINATION = 0.5


def spin_states(structure: Structure, electrons: int, orbitals: int) -> list[Electrons]:
    """The numbers of α and β electrons that the basis can hold, lowest spin first; only the stated one, if any.

    MOPAC and tblite would silently drop an electron from any other.
    """
    states = [(alpha, electrons - alpha) for alpha in range((electrons + 1) // 2, min(electrons, orbitals) + 1)]
    states = [(alpha, beta) for alpha, beta in states if structure.multiplicity in (None, alpha - beta + 1)]
    if not states:
        spin = f" with multiplicity {structure.multiplicity}" if structure.multiplicity else ""
        raise CalculationError(f"this method's {orbitals} orbitals cannot hold {electrons} valence electrons{spin}")
    return states


def hides_high_spin(structure: Structure, electrons: Electrons) -> bool:
    """Whether a higher spin may be the lowest although this one is stable or unpromising, as d and f shells allow."""
    return electrons[0] - electrons[1] < 5 and structure.has_open_d_or_f_shell


def spin_tilted_energy(solution: Solution) -> float:
    """Orders states so that among degenerate ones the lowest spin is first, whatever the rounding."""
    return solution.energy_hartree + 1e-7 * (solution.multiplicity or 1)


def spin_contamination(densities: Array) -> float:
    """⟨S²⟩ − S(S + 1) = Nβ − tr(Dα Dβ), for densities (2, n, n) over orthonormal functions."""
    alpha, beta = densities
    return float(np.trace(beta) - np.vdot(alpha, beta))


def spin_measures(contamination: float, multiplicity: int) -> dict[str, float]:
    """A benzene ring breaks the symmetry of a UHF singlet by about 0.5, for 2 kcal/mol; that is no cause for alarm."""
    return {"spin_contamination": contamination} if multiplicity > 1 or contamination > 0.55 else {}


def atomic_patterns(structure: Structure, states: list[Electrons]) -> list[tuple[Electrons, Array]] | None:
    """For a hydrogen cluster, every way to place the charge and orient the other atoms' spins, as occupations
    (2, atoms) with mirror images left out. None for other structures, and where there are too many."""
    atoms, ions = len(structure.symbols), abs(structure.charge)
    if not structure.is_hydrogen_cluster or ions > atoms or comb(atoms, ions) * 2 ** (atoms - ions) > _MAX_PATTERNS:
        return None
    patterns = []
    for neutral in combinations(range(atoms), atoms - ions):
        for spins in product((1, 0), repeat=len(neutral)):
            occupations = np.full((2, atoms), float(structure.charge < 0))
            occupations[:, list(neutral)] = spins, [1 - spin for spin in spins]
            alpha, beta = map(int, occupations.sum(axis=1))
            if (alpha, beta) in states and (alpha > beta or spins[:1] != (0,)):
                patterns.append(((alpha, beta), occupations))
    return patterns


def flipped_densities(found: list[Array], owners: Indices, states: list[Electrons]) -> list[tuple[Electrons, Array]]:
    """Every orientation of a molecule's main radical centres, with the unpaired electrons of each centre parallel.

    The centres are those of the first of `found` with broken spin symmetry. Densities are (2, n, n) over orthogonal
    atomic orbitals, and `owners` gives the atom of each.
    """
    densities = next((each for each in found if spin_contamination(each) > _RADICAL_CONTAMINATION), None)
    if densities is None:
        return []
    total, spin = densities.sum(axis=0), densities[0] - densities[1]
    values, vectors = np.linalg.eigh(spin)
    unpaired = (vectors * np.abs(values)) @ vectors.T
    counts = np.bincount(owners, np.diag(unpaired))
    centres = [atom for atom in np.argsort(-counts)[:_MAX_RADICAL_CENTRES] if counts[atom] > 0.4]
    signs = np.where(np.bincount(owners, np.diag(spin)) < 0, -1.0, 1.0)
    guesses = []
    for orientation in product((1, -1), repeat=len(centres)):
        signs[centres] = orientation
        if (excess := signs @ counts) > -0.5:
            flipped = unpaired * (signs[owners] + signs[owners, None]) / 2
            state = min(states, key=lambda electrons: abs(electrons[0] - electrons[1] - excess))
            guesses.append((state, np.array([total + flipped, total - flipped]) / 2))
    return guesses
