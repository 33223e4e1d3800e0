"""The search for MOPAC's lowest state, from the same guesses as the search in PySCF."""

from functools import cache, partial

import numpy as np

from qcassay.core.structure import Structure, Vectors
from qcassay.engines import spins
from qcassay.engines.arrays import Array
from qcassay.engines.mopac import HAMILTONIANS, split_prefix
from qcassay.engines.mopac.library import Scf, run_scf
from qcassay.engines.solvents import solvent_of
from qcassay.engines.spins import Electrons
from qcassay.methods import Model
from qcassay.methods.solution import not_converged

# About MOPAC's own convergence, in hartree. Within it the earlier run wins: the lower spin, or the restricted singlet.
SAME_ENERGY = 1e-6
# A closed shell is unstable only if its triplet lies within an exchange integral of it, and few are this large.
_UNSTABLE_TRIPLET_HARTREE = 0.15
_ORIGIN: Vectors = ((0.0, 0.0, 0.0),)


class Search:
    """`runs` holds every converged SCF, and `lost` counts the spins that had none. `owners` has each orbital's atom."""

    def __init__(self, structure: Structure, model: Model) -> None:
        self.structure = structure
        hamiltonian, solvent = HAMILTONIANS[split_prefix(model.stem)[1]].number, solvent_of(model)
        electrons, orbitals = np.array([_atom(hamiltonian, symbol) for symbol in structure.symbols]).T
        self.owners = np.repeat(np.arange(len(orbitals)), orbitals)
        self.scf = partial(run_scf, structure, hamiltonian, solvent.permittivity if solvent else 1, len(self.owners))
        self._states = spins.spin_states(structure, int(electrons.sum()) - structure.charge, len(self.owners))
        self._neutral_atoms = np.diag(np.repeat(electrons / orbitals / 2, orbitals))
        self.runs: list[tuple[Electrons, Scf]] = []
        self.rescues: list[str] = []
        self.lost = 0
        self.kind = "none"
        self._random = np.random.default_rng(0)
        self._first_runs: dict[Electrons, Scf | None] = {}

    def lowest(self) -> tuple[int, Scf]:
        """With its number of unpaired electrons."""
        if not self.runs:
            raise not_converged("the SCF", max(self.lost, 1))
        lowest = min(run.energy for _, run in self.runs)
        close = [(alpha - beta, run) for (alpha, beta), run in self.runs if run.energy < lowest + SAME_ENERGY]
        return min(close, key=lambda pair: pair[0])

    def run_first(self) -> Scf | None:
        """What MOPAC itself gives: the lowest spin, and restricted for a singlet."""
        return self._first_run(self._states[0])

    def run_restricted(self) -> None:
        self._run(self._states[0], None)

    def run_from(self, unpaired: int, guess: Array) -> None:
        self.kind = "distant pieces"
        self._run(next(state for state in self._states if state[0] - state[1] == unpaired), guess, tolerance=0.01)

    def run_all(self) -> None:
        patterns = spins.atomic_patterns(self.structure, self._states)
        self.kind = "bounded" if patterns is None else "exhaustive"
        if patterns is None:
            return self._bounded()
        for state in self._states:
            self._first_run(state)
        for state, occupations in patterns:
            self._run(state, occupations[:, None] * np.eye(len(self.owners)))
        # Spins and charges on distant atoms settle so slowly that MOPAC's own test stops short.
        for state, run in sorted(self.runs, key=lambda pair: pair[1].energy)[:1]:
            self._run(state, run.densities, tolerance=0.01)
        return None

    def _bounded(self) -> None:
        """MOPAC has no stability analysis, so a closed shell is judged by how close its triplet lies."""
        closed = None
        for state in self._states:
            if (run := self._first_run(state)) is None:
                continue
            if state[0] == state[1]:
                closed = run
                continue
            rise = run.energy - min(other.energy for _, other in self.runs)
            if rise < spins.PROMISING_SPIN_HARTREE:
                for densities in (run.densities, self._neutral_atoms):
                    self._run(state, self._disturbed(densities))
            elif not spins.hides_high_spin(self.structure, state):
                break
        if closed:
            self._break_symmetry(closed)
        by_energy = [run.densities for _, run in sorted(self.runs, key=lambda pair: pair[1].energy)]
        for state, densities in spins.flipped_densities(by_energy, self.owners, self._states):
            self._run(state, densities)

    def _break_symmetry(self, closed: Scf) -> None:
        """Mix the orbital that the triplet empties with the one that it fills, in opposite senses for α and β."""
        state = self._states[0]
        triplet = next((run for (alpha, beta), run in self.runs if alpha - beta == 2), None)
        if triplet is None and state[0] < len(self.owners) and state[1]:
            triplet = self.scf(2)
        if triplet and triplet.energy < closed.energy + _UNSTABLE_TRIPLET_HARTREE:
            changes = (triplet.densities - closed.densities) * np.array([1, -1])[:, None, None]
            filled, emptied = np.linalg.eigh(changes)[1][:, :, -1]
            mixed = np.array([emptied + filled, emptied - filled]) / np.sqrt(2)
            self._run(state, closed.densities - np.outer(emptied, emptied) + mixed[:, :, None] * mixed[:, None])

    def _first_run(self, state: Electrons) -> Scf | None:
        if state in self._first_runs:
            return self._first_runs[state]
        run = self._run(state, None)
        for name, tolerance in (("scf_perturbed", 1), ("scf_loose", 100)):
            if run is None:
                self.rescues.append(name)
                run = self._run(state, self._disturbed(self._neutral_atoms), tolerance)
        self.lost += run is None
        self._first_runs[state] = run
        return run

    def _run(self, state: Electrons, guess: Array | None, tolerance: float = 1) -> Scf | None:
        if run := self.scf(state[0] - state[1], guess, tolerance):
            self.runs.append((state, run))
        return run

    def _disturbed(self, densities: Array) -> Array:
        """With a random spin density on each atom."""
        same_atom = self.owners[:, None] == self.owners
        noise = self._random.uniform(-0.2, 0.2, same_atom.shape) * same_atom
        return densities + np.array([noise + noise.T, -noise - noise.T])


@cache
def _atom(hamiltonian: int, symbol: str) -> tuple[int, int]:
    """The valence electrons and orbitals of an element, which MOPAC tells only through a calculation."""
    run = run_scf(Structure((symbol,), _ORIGIN), hamiltonian, permittivity=1, orbitals=1, unpaired=0, tolerance=1e9)
    if run is None:
        raise not_converged(f"the SCF of a lone {symbol} atom")
    return round(np.trace(run.densities.sum(axis=0))), run.densities.shape[-1]
