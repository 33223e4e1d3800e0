"""A GFN energy in the right spin state.

GFN has no exchange, so by itself it never prefers a high spin. The spin is that of its spin-polarised variant, and the
energy that of the published method at that spin.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Result
from tblite.library import get_version

from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR, DEBYE_PER_E_BOHR, KCAL_MOL_PER_HARTREE
from qcassay.engines.distant_pieces import coupled, distant_groups, divisions
from qcassay.engines.likely_spins import may_be_high_spin
from qcassay.engines.solvents import solvent_of
from qcassay.engines.spins import Electrons, spin_tilted_energy
from qcassay.engines.tblite import temperatures
from qcassay.engines.tblite.scf import (
    calculator_for,
    converge,
    flip_gap_hartree,
    ground_multiplicity,
    possible_states,
    spin_polarised_energies,
)
from qcassay.methods import Model, Solution
from qcassay.methods.solution import AnomalyError, not_converged

_VERSION = "tblite " + ".".join(map(str, get_version()))
# Spin polarisation can pay for crossing a gap this wide on one atom, and one this wide in a delocalised system.
_LOCAL_GAP_HARTREE, _DELOCALISED_GAP_HARTREE = 0.1, 0.03
# In a hydrogen cluster each higher spin is tried as it is, while the gap is under this.
_CLUSTER_GAP_HARTREE = 0.07
# Beyond this no electron can pass between molecules, so a share of one is the work of the common Fermi level.
_UNCOUPLED_ANGSTROM = 10.0
_LEAKED_CHARGE = 1e-4


@dataclass(frozen=True)
class _Run:
    """`terms` has the weight and the result of each temperature."""

    state: Electrons
    terms: list[tuple[int, Result]]
    rescues: list[str]

    def __getitem__(self, name: str) -> Any:
        return sum(weight * result[name] for weight, result in self.terms)

    @property
    def gap_hartree(self) -> float:
        return flip_gap_hartree(self.terms[-1][1], self.state)

    def solution(self, **measured: float) -> Solution:
        return Solution(
            float(self["energy"]),
            self.state[0] - self.state[1] + 1,
            gradient=lambda: self["gradient"] / ANGSTROM_PER_BOHR,
            dipole=lambda: self["dipole"] * DEBYE_PER_E_BOHR,
            measured=measured,
            provenance={"engine": _VERSION, "rescues": self.rescues} if self.rescues else {"engine": _VERSION},
        )


def ground_state(structure: Structure, model: Model) -> Solution:
    if structure.is_hydrogen_cluster or model.settings["protocol"] == 1:
        return _lowest_unpolarised(structure, model)
    if len(groups := distant_groups(structure, _UNCOUPLED_ANGSTROM)) > 1:
        return _with_distant_pieces(structure, model, groups)
    run, measured = _at_polarised_spin(structure, model)
    return run.solution(**measured)


def _run(structure: Structure, model: Model, state: Electrons) -> _Run | None:
    solvent = solvent_of(model)
    calculator = calculator_for(structure, model.stem[:4], state, solvent.alpb if solvent else None)
    rescues: list[str] = []
    try:
        terms = [(weight, converge(calculator, kelvin, rescues)) for kelvin, weight in temperatures(model.stem).items()]
    except TBLiteRuntimeError:
        return None
    return _Run(state, terms, rescues)


def _lowest_unpolarised(structure: Structure, model: Model) -> Solution:
    runs, lost = [], 0
    states = possible_states(structure, model.stem[:4])
    for state in states:
        if (run := _run(structure, model, state)) is None:
            lost += 1
            continue
        runs.append(run)
        if state == states[-1] or run.gap_hartree > _CLUSTER_GAP_HARTREE:
            break
    if not runs:
        raise not_converged("the SCF", lost)
    return min((run.solution(not_converged=lost) for run in runs), key=spin_tilted_energy)


def _at_polarised_spin(structure: Structure, model: Model) -> tuple[_Run, dict[str, float]]:
    states = possible_states(structure, model.stem[:4])
    run, measured = _run(structure, model, states[0]), {}
    if len(states) > 1 and (run is None or _may_flip(structure, run.gap_hartree)):
        energies = spin_polarised_energies(structure, model.stem[:4])
        best = ground_multiplicity(structure, energies, model.stem[:4])
        if best in energies and (gaps := [abs(energies[each] - energies[best]) for each in energies if each != best]):
            measured["close_spin_state"] = min(gaps) * KCAL_MOL_PER_HARTREE
        if (state := next(state for state in states if state[0] - state[1] + 1 == best)) != states[0]:
            run = _run(structure, model, state)
    if run is None:
        raise not_converged("the SCF")
    return run, measured


def _may_flip(structure: Structure, gap_hartree: float) -> bool:
    if gap_hartree < _DELOCALISED_GAP_HARTREE or structure.has_open_d_or_f_shell:
        return True
    return gap_hartree < _LOCAL_GAP_HARTREE and may_be_high_spin(structure)


def _with_distant_pieces(structure: Structure, model: Model, groups: list[list[int]]) -> Solution:
    """The whole, unless charge has leaked between its pieces; then the pieces, with the Coulomb energy between them."""
    try:
        whole, measured = _at_polarised_spin(structure, model)
    except AnomalyError:
        whole = None
    sums = []
    for pieces in divisions(structure, groups):
        parts = coupled(structure, pieces, lambda piece: _at_polarised_spin(piece, model)[0], _unpaired)
        if parts is None:
            continue
        if whole and _unpaired(whole) == sum(_unpaired(run) for run, _ in parts) and not _leaks(whole, groups, pieces):
            sums.append(whole.solution(**measured))
        else:
            sums.append(_sum_of_pieces(structure, groups, parts))
    if not (sums or whole):
        raise not_converged("the SCF")
    return min(sums, key=spin_tilted_energy) if sums or not whole else whole.solution(**measured)


def _leaks(whole: _Run, groups: list[list[int]], pieces: list[Structure]) -> bool:
    charges = [whole["charges"][group].sum() - piece.charge for group, piece in zip(groups, pieces, strict=True)]
    return bool(np.abs(charges).max() > _LEAKED_CHARGE)


def _unpaired(run: _Run) -> int:
    return run.state[0] - run.state[1]


def _sum_of_pieces(structure: Structure, groups: list[list[int]], parts: list[tuple[_Run, int]]) -> Solution:
    """The gradient leaves out how the atoms' charges respond, which is slight at such a distance."""
    xyz = structure.xyz / ANGSTROM_PER_BOHR
    charges, gradient, piece_of = np.zeros(len(xyz)), np.zeros_like(xyz), np.zeros(len(xyz))
    for number, (group, (run, _)) in enumerate(zip(groups, parts, strict=True)):
        charges[group], gradient[group], piece_of[group] = run["charges"], run["gradient"], number
    arms = xyz[:, None] - xyz
    distances = np.where(piece_of[:, None] == piece_of, np.inf, np.linalg.norm(arms, axis=2))
    coulomb = np.outer(charges, charges) / distances
    gradient -= np.einsum("ab,abx->ax", coulomb / distances**2, arms)
    return Solution(
        sum(float(run["energy"]) for run, _ in parts) + coulomb.sum() / 2,
        sum(direction * _unpaired(run) for run, direction in parts) + 1,
        gradient=lambda: gradient / ANGSTROM_PER_BOHR,
        dipole=lambda: sum(run["dipole"] for run, _ in parts) * DEBYE_PER_E_BOHR,
        provenance={"engine": _VERSION, "search": "distant pieces"},
    )
