"""Saddle points: the one near a geometry, the passes out of a minimum, and those on the way to a product."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Self

import numpy as np

from qcassay.analysis.pes.changes import described_change
from qcassay.analysis.pes.coordinates import bond_matrix
from qcassay.analysis.pes.equivalents import SAME_ANGSTROM, are_same, copies, nearest_copies
from qcassay.analysis.pes.matching import match
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.optimiser import walk
from qcassay.analysis.pes.stationary import SearchError, Stationary, described, frequencies, minimize
from qcassay.analysis.pes.string_method import summits
from qcassay.analysis.pes.vibrations import harmonic_analysis, separation
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.units import CM1_PER_HARTREE

SEARCHED_MODES, SEARCHED_COPIES, SEARCHED_ISOMERS = 8, 6, 6

_NUDGE_ANGSTROM = 0.05
_STRAYED_ANGSTROM = 0.6
_NEAR_MINIMUM_CM1 = 50
_SAME_HARTREE = 0.01 / CM1_PER_HARTREE


@dataclass(frozen=True, eq=False)
class Saddle(Stationary):
    """`barriers_cm1` is its height above the minimum on each side, the larger first, and NaN where there is none.

    `ends` are those minima, the one that is most like the search's start first, and `barrier_cm1` is the
    height above that one. `change` says what differs between them.
    """

    barriers_cm1: Floats
    barrier_cm1: float
    ends: tuple[Stationary | None, Stationary | None]
    change: str


@dataclass(frozen=True, eq=False)
class Saddles(Saddle):
    """The first that was found, with all of them as `saddles`."""

    saddles: list[Saddle]

    @classmethod
    def of(cls, found: list[Saddle]) -> Self:
        return cls(**vars(found[0]), saddles=found)


def find_saddle(molecule: Molecule, mode: int | None = None, product: Structure | None = None) -> Saddle:
    """The first of `find_saddles`."""
    return find_saddles(molecule, mode, product)[0]


def find_saddles(molecule: Molecule, mode: int | None = None, product: Structure | None = None) -> list[Saddle]:
    """First-order saddle points, no two of them alike.

    With a `product`, those on the way to it, the highest first. From a minimum, those that lead back to it, the
    lowest first, and last those with no minimum beyond. From elsewhere the nearest. A `mode`, counted from 1, is the
    only one to be climbed.
    """
    if product:
        if mode is not None:
            raise InputError("a search either climbs a mode or heads for a product; give only one of them")
        return _toward_product(molecule, product)
    start = frequencies(molecule)
    if mode is not None and not 1 <= mode <= len(start.modes):
        raise InputError(f"there is no mode {mode}; they count from 1 to {len(start.modes)}")
    chosen = start.modes[:SEARCHED_MODES] if mode is None else start.modes[[mode - 1]]
    if start.frequencies_cm1[(mode or 1) - 1] < 0:
        with suppress(SearchError):
            return [_with_ends(molecule, _climb(molecule, molecule.xyz, chosen[0]))]
    guesses = [(molecule.xyz + _NUDGE_ANGSTROM * direction, direction) for direction in (*chosen, *-chosen)]
    own = _minimum_below(molecule)
    if own and (start.energy_hartree - own.energy_hartree) * CM1_PER_HARTREE < _NEAR_MINIMUM_CM1:
        found = _passes(molecule.at(own.coordinates_angstrom), guesses, with_strings=mode is None)
    else:
        points = sorted(_climbed(molecule, guesses), key=partial(_distance, molecule))
        found = [_with_ends(molecule, point) for point in points[:1]]
    if not found:
        raise SearchError(
            "no saddle point was found within the training range; give a product, or start nearer to one, such as at "
            "the top of a scan"
        )
    return found


def _passes(minimum: Molecule, guesses: list[tuple[Floats, Floats]], with_strings: bool) -> list[Saddle]:
    """Soft modes lead to turns and inversions. A proton's transfer starts along a stiff one, and needs its far end."""
    if with_strings:
        for end in *nearest_copies(minimum, SEARCHED_COPIES), *islice(_isomers(minimum), SEARCHED_ISOMERS):
            guesses = guesses + summits(minimum, minimum.xyz, end)
    own = minimum.energy(minimum.xyz)
    saddles = [_with_ends(minimum, point) for point in _distinct(minimum, _climbed(minimum, guesses))]
    # A long climb may end in another isomer's pass, which is no barrier of this minimum.
    leading_back = [s for s in saddles if s.ends[0] and abs(s.ends[0].energy_hartree - own) < _tolerance(minimum)]
    return sorted(leading_back, key=lambda saddle: (saddle.ends[1] is None, saddle.energy_hartree))


def _isomers(minimum: Molecule) -> Iterator[Floats]:
    """The minima below the training frames that have other bonds, each as its copy nearest to this one."""
    frames, symbols = minimum.potential.domain.frames_angstrom[:, minimum.order.argsort()], minimum.symbols
    lowest_of_graph = {bond_matrix(symbols, xyz).tobytes(): xyz for xyz in frames[np.argsort(-minimum.energy(frames))]}
    known = [minimum.energy(minimum.xyz)]
    for xyz in sorted(lowest_of_graph.values(), key=minimum.energy)[: 3 * SEARCHED_ISOMERS]:
        isomer = _minimum_below(minimum.at(xyz))
        if isomer and all(abs(isomer.energy_hartree - each) > _SAME_HARTREE for each in known):
            known.append(isomer.energy_hartree)
            yield _nearest_other_copy(minimum, isomer.coordinates_angstrom)


def _toward_product(molecule: Molecule, product: Structure) -> list[Saddle]:
    """Atoms in the same order are the same atoms. In another order, the product is the nearest of its copies."""
    reactant = molecule.at(minimize(molecule).coordinates_angstrom)
    if mapped := product.symbols == molecule.symbols:
        in_surface_order = as_vectors(product.xyz[molecule.order])
        product = replace(product, symbols=molecule.potential.symbols, coordinates_angstrom=in_surface_order)
    order = match(molecule.potential, product)
    end = minimize(molecule.at(product.xyz[order][molecule.order.argsort()])).coordinates_angstrom
    if not mapped or (order != np.arange(len(order))).any():
        end = _nearest_other_copy(reactant, end)
    if are_same(end, reactant.xyz):
        raise InputError("the product relaxes to the same minimum as the start, so no saddle point lies between them")
    points = _distinct(reactant, _climbed(reactant, summits(reactant, reactant.xyz, end)))
    if not points:
        raise SearchError("no saddle point was found within the training range on the way to the product")
    return [_with_ends(reactant, point) for point in sorted(points, key=lambda point: -point.energy_hartree)]


def _nearest_other_copy(molecule: Molecule, xyz: Floats) -> Floats:
    every = copies(molecule, xyz)
    apart = separation(every, molecule.xyz, np.ones(len(xyz)))
    return every[np.where(apart > SAME_ANGSTROM, apart, np.inf).argmin()]


def _climbed(molecule: Molecule, guesses: Iterable[tuple[Floats, Floats]]) -> list[Stationary]:
    found = []
    for xyz, direction in guesses:
        with suppress(CalculationError):
            found.append(_climb(molecule, xyz, direction))
    return found


def _climb(molecule: Molecule, xyz: Floats, direction: Floats) -> Stationary:
    strayed = molecule.outside(xyz) + _STRAYED_ANGSTROM

    def lost(xyz: Floats, energy: float) -> bool:
        return bool(molecule.outside(xyz) > strayed or molecule.in_hole(xyz, energy))

    point = described(molecule, walk(molecule, xyz, lost, direction), "saddle point")
    if (point.frequencies_cm1 < 0).sum() != 1:
        raise SearchError("the search ended on a plateau")
    return point


def _distinct(molecule: Molecule, points: list[Stationary]) -> list[Stationary]:
    """Of those with one energy, which are copies, the nearest to the molecule's geometry."""
    kept: list[Stationary] = []
    for point in sorted(points, key=partial(_distance, molecule)):
        if all(abs(point.energy_hartree - other.energy_hartree) > _tolerance(molecule) for other in kept):
            kept.append(point)
    return kept


def _distance(molecule: Molecule, point: Stationary) -> float:
    return float(separation(point.coordinates_angstrom, molecule.xyz, molecule.masses_amu))


def _tolerance(molecule: Molecule) -> float:
    """Within which two stationary points have one energy."""
    return _SAME_HARTREE + molecule.gradient_noise / 10


def _with_ends(molecule: Molecule, point: Stationary) -> Saddle:
    top, own = point.coordinates_angstrom, molecule.energy(molecule.xyz)
    nudge = _NUDGE_ANGSTROM * harmonic_analysis(molecule, top, molecule.masses_amu).modes[0]

    def unlikeness(end: Stationary | None) -> tuple[bool, float]:
        if end is None:
            return True, np.inf
        return abs(end.energy_hartree - own) > _tolerance(molecule), _distance(molecule, end)

    near, far = sorted((_minimum_below(molecule.at(top + side * nudge)) for side in (1, -1)), key=unlikeness)
    bottoms = np.array([end.energy_hartree if end else np.nan for end in (near, far)])
    heights = (point.energy_hartree - bottoms) * CM1_PER_HARTREE
    change = "it leads to no minimum within the training range"
    if near and far:
        change = described_change(molecule.symbols, near.coordinates_angstrom, far.coordinates_angstrom)
    return Saddle(
        **vars(point), barriers_cm1=-np.sort(-heights), barrier_cm1=float(heights[0]), ends=(near, far), change=change
    )


def _minimum_below(molecule: Molecule) -> Stationary | None:
    try:
        return minimize(molecule)
    except CalculationError:
        return None
