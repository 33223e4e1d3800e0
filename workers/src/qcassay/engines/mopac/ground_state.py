"""Which state a MOPAC method gives: the restricted one, unless a shell is really open or a bond really broken."""

from functools import cache

import numpy as np
from ase.data import covalent_radii

from qcassay.core.bonds import BONDED, distances_angstrom
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.engines.distant_pieces import coupled, distant_groups, divisions
from qcassay.engines.likely_spins import DOUBT_HARTREE, may_be_high_spin, spin_gap_hartree
from qcassay.engines.mopac import split_prefix
from qcassay.engines.mopac.library import Scf, version
from qcassay.engines.mopac.search import SAME_ENERGY, Search
from qcassay.engines.spins import spin_contamination, spin_measures
from qcassay.methods import Model, Solution
from qcassay.methods.solution import not_converged

_VERSION = f"MOPAC {version()}"
# A restricted determinant keeps two parted electrons paired, which shows as a bond order between distant atoms. Across
# a benzene ring it is 0.11. Or it moves both to one side, which leaves a carbon short of bonds.
_DISTANT_BOND_ORDER = 0.25
_CARBON_VALENCE = 3.4
# A closed-shell complex may have its triplet only 20 kcal/mol up, and a search would break its ligands' symmetry too.
_METAL_DOUBT_HARTREE = 10 / KCAL_MOL_PER_HARTREE


def ground_state(structure: Structure, model: Model) -> Solution:
    search = _found(structure, model)
    unpaired, best = search.lowest()

    @cache
    def tightened() -> Scf:
        run = search.scf(unpaired, None if best.is_restricted else best.densities, tolerance=1e-3, gradient=True)
        if run is None or abs(run.energy - best.energy) > 100 * SAME_ENERGY:
            raise not_converged("the tighter SCF for the gradient")
        return run

    contamination = 0.0 if best.is_restricted else spin_contamination(best.densities)
    measured = spin_measures(contamination, unpaired + 1) | {"not_converged": search.lost}
    if not unpaired and search.kind != "exhaustive":
        measured["broken_symmetry"] = contamination
    return Solution(
        best.energy,
        unpaired + 1,
        gradient=lambda: tightened().gradient,
        dipole=lambda: tightened().dipole_debye,
        measured=measured,
        provenance={"engine": _VERSION, "search": search.kind}
        | ({"rescues": search.rescues} if search.rescues else {}),
    )


def _found(structure: Structure, model: Model) -> Search:
    search, prefix = Search(structure, model), split_prefix(model.stem)[0]
    if prefix == "r":
        search.run_restricted()
    elif prefix == "u" or structure.is_hydrogen_cluster or model.settings["protocol"] == 1:
        search.run_all()
    elif not _from_pieces(search, model):
        first = search.run_first()
        is_plain = first is not None and first.is_restricted and not _shows_parted_electrons(search, first)
        doubt = _METAL_DOUBT_HARTREE if structure.has_open_d_or_f_shell else DOUBT_HARTREE
        if first is None or not (is_plain or spin_gap_hartree(structure) > doubt):
            search.run_all()
    return search


def _shows_parted_electrons(search: Search, run: Scf) -> bool:
    """By Wiberg's bond orders, or by the geometry. A false alarm costs only time."""
    structure = search.structure
    first_orbitals = np.flatnonzero(np.diff(search.owners, prepend=-1))
    orders = np.add.reduceat(np.add.reduceat((2 * run.densities[0]) ** 2, first_orbitals), first_orbitals, axis=1)
    np.fill_diagonal(orders, 0)
    radii = covalent_radii[structure.numbers]
    distant = distances_angstrom(structure) > BONDED * (radii[:, None] + radii)
    carbons = np.equal(structure.numbers, 6)
    return bool(
        np.any(orders[distant] > _DISTANT_BOND_ORDER)
        or np.any(orders[carbons].sum(axis=1) < _CARBON_VALENCE)
        or may_be_high_spin(structure)
    )


def _from_pieces(search: Search, model: Model) -> bool:
    """Starts from each distant molecule's own density. Returns whether that gave a state."""
    structure = search.structure
    if len(groups := distant_groups(structure)) == 1:
        return False
    for pieces in divisions(structure, groups):
        parts = coupled(structure, pieces, lambda piece: _found(piece, model).lowest(), lambda state: state[0])
        if parts is None:
            continue
        guess = np.zeros((2, len(search.owners), len(search.owners)))
        for group, ((_, run), direction) in zip(groups, parts, strict=True):
            orbitals = np.flatnonzero(np.isin(search.owners, group))
            guess[:, orbitals[:, None], orbitals] = run.densities[::direction]
        search.run_from(sum(unpaired * direction for (unpaired, _), direction in parts), guess)
    return bool(search.runs)
