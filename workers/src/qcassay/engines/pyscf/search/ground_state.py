"""The search itself: candidates in a small basis on a coarse grid, then the best of them in the real ones."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from pyscf import scf
from scipy.linalg import eigh

from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.engines import spins
from qcassay.engines.arrays import Array
from qcassay.engines.pyscf import settings
from qcassay.engines.pyscf.basis import BasisSet
from qcassay.engines.pyscf.fields.integrals import Integrals
from qcassay.engines.pyscf.fields.mean_field import MeanField
from qcassay.engines.pyscf.fields.quadrature import Fineness
from qcassay.engines.pyscf.functional import Functional
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.minimise import minimise
from qcassay.engines.pyscf.search.stability import stabilised
from qcassay.engines.pyscf.workspace import Workspace

# In hartree.
_LOOSE = 1e-8
_REORDERED_BY_BASIS_OR_GRID = 3e-3
REORDERED_BY_CORRELATION = 8e-3
_FINALISTS = 4
_LARGE_BASIS_FINALISTS = 2


class Search:
    """`candidates` are in the search basis, lowest first; `settle` carries some of them into `field`'s basis."""

    def __init__(
        self,
        work: Workspace,
        structure: Structure,
        basis: BasisSet,
        functional: Functional | None,
        fineness: Fineness = "working",
    ) -> None:
        self.structure = structure
        target, small = work.integrals(structure, basis), work.integrals(structure, search_basis(structure, basis))
        self.field = MeanField(target, functional, fineness)
        self.is_projected = small is not target
        self.states = spins.spin_states(structure, small.molecule.nelectron, small.size)
        patterns = spins.atomic_patterns(structure, self.states)
        self.kind = "bounded" if patterns is None else "exhaustive"
        self._small = MeanField(small, functional, fineness) if self.is_projected else self.field
        self.candidates = self._bounded() if patterns is None else self._exhaustive(patterns)

    def lowest(self) -> Determinant:
        bar = self.candidates[0].energy + _REORDERED_BY_BASIS_OR_GRID
        finalists = self.candidates[: _LARGE_BASIS_FINALISTS if self.is_projected else _FINALISTS]
        return self.settle([candidate for candidate in finalists if candidate.energy < bar])

    def settle(self, candidates: Sequence[Determinant]) -> Determinant:
        """The lowest stable minimum that the candidates lead to."""
        if self.is_projected:
            candidates = [self.field.integrals.projected(each, self._small.integrals) for each in candidates]
        best = _lowest(self.field, candidates)
        if best.curvature is None:
            best = stabilised(self.field, best, _LOOSE)
        return best

    def closed_shell(self, singlet: Determinant, ceiling: float) -> Determinant | None:
        """The restricted minimum nearest to a settled singlet, if it lies below `ceiling`."""
        return next(iter(minimise(self.field, [singlet.restricted()], _LOOSE, ceiling=ceiling)), None)

    def in_search_basis(self) -> Self:
        """The same search, as if def2-SVP had been asked for."""
        small = copy(self)
        small.field, small.is_projected = self._small, False
        return small

    def small_basis_energy(self) -> float:
        return float(self._small(self.candidates[0].densities[None])[0][0])

    def _exhaustive(self, patterns: list[tuple[spins.Electrons, Array]]) -> list[Determinant]:
        """The paper's guesses: the spin-averaged atoms at every spin, and every pattern of polarised atoms."""
        integrals, functional = self._small.integrals, self._small.functional
        field = MeanField(integrals, functional, "screening")
        atoms = _hydrogen_orbitals(integrals)
        fock = _fock(field, atoms @ atoms.T)
        starts = [Determinant.filling(fock, state) for state in self.states]
        starts += [Determinant.filling(-(atoms * filled[:, None]) @ atoms.T, state) for state, filled in patterns]
        if functional:
            return minimise(field, starts, _LOOSE, _REORDERED_BY_BASIS_OR_GRID, _REORDERED_BY_BASIS_OR_GRID)
        return minimise(field, starts, _LOOSE, margin=REORDERED_BY_CORRELATION)

    def _bounded(self) -> list[Determinant]:
        """Climb the spins while they stay promising; a stable closed shell ends the search at once."""
        field, integrals = self._small, self._small.integrals
        fock = _fock(field, integrals.framed(scf.hf.init_guess_by_minao(integrals.molecule)))
        found: list[Determinant] = []
        for state in self.states:
            ceiling = min((each.energy for each in found), default=np.inf) + spins.PROMISING_SPIN_HARTREE
            minima = minimise(field, [Determinant.filling(fock, state)], _LOOSE, ceiling=ceiling)
            found += [stabilised(field, minimum, _LOOSE) for minimum in minima]
            if (not minima or found[-1].is_restricted) and not spins.hides_high_spin(self.structure, state):
                break
        found.sort(key=lambda each: each.energy)
        loewdin = integrals.loewdin
        localised = [loewdin @ each.densities @ loewdin.T for each in found]
        flips = spins.flipped_densities(localised, integrals.owners, self.states)
        starts = [Determinant.filling(-loewdin.T @ densities @ loewdin, state) for state, densities in flips]
        return minimise(field, found + starts, _LOOSE) if starts else found


def _lowest(field: MeanField, candidates: Sequence[Determinant]) -> Determinant:
    """Among degenerate states the lowest spin is taken, so that rounding does not choose the multiplicity."""
    minima = minimise(field, candidates, _LOOSE, spin_window=1e-7)
    best = min((each for each in minima if each.energy < minima[0].energy + 1e-7), key=lambda each: each.multiplicity)
    if best.multiplicity == 1 and not best.is_restricted and best.contamination < 1e-3:
        return minimise(field, [best.restricted()], _LOOSE)[0]
    return best


def search_basis(structure: Structure, basis: BasisSet) -> BasisSet:
    """def2-SVP where it is much smaller and holds the same electrons, and else the basis itself."""
    small = BasisSet(settings.SEARCH_BASIS)
    try:
        same_cores = all(small[symbol].core_electrons == basis[symbol].core_electrons for symbol in structure.symbols)
    except InputError:
        return basis
    return small if same_cores and basis.functions(structure) > 1.5 * small.functions(structure) else basis


def _fock(field: MeanField, density: Array) -> Array:
    return field(np.array([[density, density]]) / 2)[1][0, 0]


def _hydrogen_orbitals(integrals: Integrals) -> Array:
    """(m, atoms): the 1s orbital of each atom of a hydrogen cluster."""
    molecule = integrals.molecule
    own = slice(molecule.nao // molecule.natm)
    with molecule.with_rinv_at_nucleus(0):
        hamiltonian = molecule.intor("int1e_kin") - molecule.intor("int1e_rinv")
    orbital = eigh(hamiltonian[own, own], integrals.overlap[own, own])[1][:, :1]
    return integrals.frame.T @ integrals.overlap @ np.kron(np.eye(molecule.natm), orbital)
