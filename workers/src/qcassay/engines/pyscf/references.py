"""Which determinant a method starts from: restricted, unless a shell is really open or a bond really broken.

Hartree-Fock cannot judge that, since its restricted solution is unstable for every conjugated molecule. PBE can: it
breaks symmetry only where electrons have truly come apart, and only there, so the rule is local. It is asked only where
spin-polarised GFN2 finds another spin state near. A functional judges for itself.
"""

from dataclasses import dataclass, replace

import numpy as np
from pyscf import scf

from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines.distant_pieces import coupled, distant_groups, divisions
from qcassay.engines.likely_spins import is_plainly_lowest_spin
from qcassay.engines.pyscf.basis import BasisSet
from qcassay.engines.pyscf.fields.mean_field import MeanField
from qcassay.engines.pyscf.functional import parse_functional
from qcassay.engines.pyscf.restricted_open_shell import restricted_open_shell
from qcassay.engines.pyscf.search.determinant import Determinant
from qcassay.engines.pyscf.search.diis import converge, iterate
from qcassay.engines.pyscf.search.ground_state import Search, search_basis
from qcassay.engines.pyscf.search.stability import lowest_mode
from qcassay.engines.pyscf.specification import Level
from qcassay.engines.pyscf.workspace import Workspace
from qcassay.engines.spins import spin_states

_JUDGE = "pbe"
# Of ⟨S²⟩ in PBE's singlet. Below it the electrons have only begun to part.
_REALLY_BROKEN = 0.1
# PBE favours a metal's low spin by up to this much, so each method chooses among the spins within it.
_METAL_SPIN_WINDOW = 30 / KCAL_MOL_PER_HARTREE
_DEGENERATE = 1e-5


@dataclass(frozen=True)
class References:
    """`determinants` are converged in `field`, lowest first; more than one differ in spin. `kind` says how they were
    found, and `search` is there if a search found them."""

    field: MeanField
    determinants: list[Determinant]
    kind: str
    search: Search | None = None


def find_references(
    work: Workspace, structure: Structure, basis: BasisSet, level: Level, tolerance: float
) -> References:
    if level.reference in ("paper", "unrestricted"):
        return _searched(work, structure, basis, level)
    field = MeanField(work.integrals(structure, basis), level.functional)
    if level.reference == "usual" and (assembled := _from_pieces(work, structure, basis, level, field, tolerance)):
        return References(field, [assembled], "distant pieces")
    real = structure.without_ghosts()
    if work.shared.once(("plain", real), lambda: is_plainly_lowest_spin(real)):
        structure = replace(structure, multiplicity=structure.electrons % 2 + 1)
        if structure.multiplicity == 1:
            return References(field, [_closed_shell(work, structure, field, tolerance)], "closed shell")
    if level.reference == "usual" and level.functional and not level.functional.mp2:
        return _searched(work, structure, basis, level)
    return References(field, _judged(work, structure, basis, level, field, tolerance), f"judged by {_JUDGE}")


def _searched(work: Workspace, structure: Structure, basis: BasisSet, level: Level) -> References:
    search = Search(work, structure, basis, level.functional)
    return References(search.field, [search.lowest()], search.kind, search)


def _closed_shell(work: Workspace, structure: Structure, field: MeanField, tolerance: float) -> Determinant:
    """Each method starts where the one before it ended, and is charged for the steps that this saves."""
    integrals, rough = field.integrals, MeanField(field.integrals, field.functional, is_rough=True)
    start, cold_steps = work.warm_starts.get(integrals, (None, 0))
    if start is None:
        (state,) = spin_states(structure, integrals.molecule.nelectron, integrals.size)
        atoms = integrals.framed(scf.hf.init_guess_by_minao(integrals.molecule)) / 2
        start = Determinant.filling(rough(np.array([[atoms, atoms]]))[1][0, 0], state)
    with work.shared.account() as steps:
        found = _converged(field, rough, start, tolerance, keep_occupation=False)
    work.shared.adopt(steps, scale=max(cold_steps / rough.evaluations, 1))
    work.warm_starts[integrals] = found, cold_steps or rough.evaluations
    return found


def _converged(
    field: MeanField, rough: MeanField, start: Determinant, tolerance: float, keep_occupation: bool = True
) -> Determinant:
    """A functional's energy is still to be taken on the final grid, so its rough solution is enough."""
    reached = iterate(rough, start, tolerance / 2, keep_occupation)
    if reached.converged and field.functional:
        return reached
    return converge(field, reached, tolerance, keep_occupation)


def _judged(
    work: Workspace, structure: Structure, basis: BasisSet, level: Level, field: MeanField, tolerance: float
) -> list[Determinant]:
    real, rough = structure.without_ghosts(), MeanField(field.integrals, field.functional, is_rough=True)
    small = search_basis(real, basis)
    judge = work.shared.once(("judge", real), lambda: Search(work, real, small, parse_functional(_JUDGE), "screening"))
    window = _METAL_SPIN_WINDOW if real.has_open_d_or_f_shell else _DEGENERATE
    close = [each for each in judge.candidates if each.energy < judge.candidates[0].energy + window]
    best_of_each = {each.multiplicity: each for each in reversed(close)}
    found = []
    for multiplicity in sorted(best_of_each)[: None if window > _DEGENERATE else 1]:
        state = best_of_each[multiplicity]
        start = field.integrals.projected(state, judge.field.integrals)
        if multiplicity == 1 and (level.reference == "restricted" or state.contamination < _REALLY_BROKEN):
            start = start.restricted()
        determinant = _converged(field, rough, start, tolerance)
        if level.reference == "restricted" and multiplicity > 1:
            determinant = restricted_open_shell(field, determinant, tolerance)
        elif determinant.is_restricted and determinant.converged:
            determinant = replace(determinant, curvature=lowest_mode(field, determinant)[0])
        found.append(determinant)
    return sorted(found, key=lambda each: each.energy)


def _from_pieces(
    work: Workspace, structure: Structure, basis: BasisSet, level: Level, field: MeanField, tolerance: float
) -> Determinant | None:
    real = structure.without_ghosts()
    if len(groups := distant_groups(real)) == 1:
        return None

    def solve(piece: Structure) -> References:
        return find_references(work, piece, basis, level, tolerance)

    found = []
    for pieces in divisions(real, groups):
        if parts := coupled(real, pieces, solve, unpaired=lambda each: each.determinants[0].multiplicity - 1):
            found.append(converge(field, _assembled(field, parts), tolerance))
    return min(found, key=lambda each: each.energy, default=None)


def _assembled(field: MeanField, parts: list[tuple[References, int]]) -> Determinant:
    states = [(part.determinants[0], part.field.integrals, direction) for part, direction in parts]
    density = np.sum(
        [field.integrals.projected_densities(state, source)[::way] for state, source, way in states], axis=0
    )
    alpha, beta = np.sum([state.electrons[::way] for state, _, way in states], axis=0).tolist()
    start = Determinant.filling(-density, (alpha, beta))
    start = start.restricted() if all(state.is_restricted for state, _, _ in states) else start
    return replace(start, curvature=min(state.curvature or 0 for state, _, _ in states))
