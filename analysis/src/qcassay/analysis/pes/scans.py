"""Rigid and relaxed scans of one coordinate (Figs. 4 to 7 of the aspirin paper)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.pes.coordinates import Coordinate, measure
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.optimiser import walk
from qcassay.analysis.pes.options import ScanOptions
from qcassay.analysis.pes.trust import hole_error
from qcassay.analysis.pes.vibrations import separation
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.units import CM1_PER_HARTREE

_LIMITS = {"bond": (0.2, 20.0), "angle": (1.0, 180.0), "dihedral": (-720.0, 720.0)}
# At 180° an angle has no gradient, so it cannot be held there.
_WIDEST_HELD_ANGLE = 179.0
# In hartree per Å² or per rad².
_RESTRAINT = 50.0
_BINS, _MOST_IMAGES = 36, 200


@dataclass(frozen=True, eq=False)
class Reference:
    """Another method's energies at a scan's geometries, and the id of the study that computes them."""

    method: str
    study: str
    energies_hartree: Floats
    energies_cm1: Floats


@dataclass(frozen=True, eq=False)
class Scan:
    """Arrays have one entry for each of `values`, which rise and are in `unit`.

    `energies_cm1` count from the lowest that is in no hole. `path_sqrt_amu_angstrom` is the mass-weighted distance
    travelled. The histogram is of this coordinate, and those equivalent to it, in a sample of the training frames.
    """

    name: str
    kind: str
    unit: str
    relaxed: bool
    periodic: bool
    values: Floats
    energies_hartree: Floats
    energies_cm1: Floats
    outside_angstrom: Floats
    in_hole: NDArray[np.bool_]
    path_sqrt_amu_angstrom: Floats
    highest_training_cm1: float
    histogram_edges: Floats
    histogram_counts: NDArray[np.int64]
    symbols: tuple[str, ...]
    coordinates_angstrom: Floats
    reference: Reference | None = None


def scan(molecule: Molecule, options: ScanOptions) -> Scan:
    coordinate = Coordinate.of(options.atoms, molecule.symbols, molecule.xyz)
    values = _values(coordinate, molecule.xyz, options)
    frames = _relaxed(molecule, coordinate, values) if options.relaxed else coordinate.moved(molecule.xyz, values)
    energies = molecule.energy(frames)
    holes = molecule.in_hole(frames, energies)
    if holes.all():
        raise hole_error(molecule.potential, "the whole scan lies in", energies.min())
    zero = energies[~holes].min()
    counts, edges = np.histogram(_seen(molecule, coordinate, values[0]), _BINS, (values[0], values[-1]))
    return Scan(
        "–".join(f"{molecule.symbols[atom]}{atom + 1}" for atom in coordinate.atoms),
        coordinate.kind,
        "Å" if coordinate.kind == "bond" else "°",
        options.relaxed,
        coordinate.kind == "dihedral" and bool(np.isclose(np.ptp(values), 360)),
        values,
        energies,
        (energies - zero) * CM1_PER_HARTREE,
        molecule.outside(frames),
        holes,
        _path(molecule, coordinate, values, frames),
        (molecule.potential.domain.highest_hartree - zero) * CM1_PER_HARTREE,
        edges,
        counts,
        molecule.symbols,
        frames,
    )


def _values(coordinate: Coordinate, xyz: Floats, options: ScanOptions) -> Floats:
    now, (least, most) = float(coordinate.value(xyz)), _LIMITS[coordinate.kind]
    if coordinate.kind == "bond":
        start, stop = max(now - 0.4, least), now + 0.8
    elif coordinate.kind == "angle":
        most = _WIDEST_HELD_ANGLE if options.relaxed else most
        start, stop = max(now - 54, least), min(now + 54, most)
    elif coordinate.torsion:
        start, stop = -180, 180
    else:  # Through the plane, to the mirror image and beyond.
        plane = 180 * (round(now / 180) % 2)
        reach = min(abs(float(coordinate.excess(xyz, plane))) + 70, 115)
        start, stop = plane - reach, plane + reach
    start, stop = sorted(
        (start if options.start is None else options.start, stop if options.stop is None else options.stop)
    )
    if not least <= start < stop - 1e-6 or stop > most:
        raise InputError(
            f"this {coordinate.kind} cannot run from {start:g} to {stop:g}; its limits are {least:g} and {most:g}"
        )
    return np.linspace(start, stop, options.points)


@dataclass
class _Held:
    """The molecule with one coordinate held by an augmented Lagrangian, λ·d + k·d²/2."""

    molecule: Molecule
    coordinate: Coordinate
    value: float = 0.0
    multiplier: float = 0.0

    @property
    def gradient_noise(self) -> float:
        return self.molecule.gradient_noise

    @property
    def stiffness(self) -> float:
        return _RESTRAINT * (1 if self.coordinate.kind == "bond" else np.radians(1) ** 2)

    def energy_and_gradient(self, xyz: Floats) -> tuple[Floats, Floats]:
        energy, gradient = self.molecule.energy_and_gradient(xyz)
        excess = self.coordinate.excess(xyz, self.value)
        pull = np.asarray(self.multiplier + self.stiffness * excess)
        held_energy = energy + (self.multiplier + pull) * excess / 2
        return held_energy, gradient + pull[..., None, None] * self.coordinate.gradient(xyz)

    def relax(self, xyz: Floats, value: float) -> Floats:
        self.value, molecule, coordinate = value, self.molecule, self.coordinate
        where = f"at {value:g}, the relaxation"
        xyz = coordinate.moved(xyz, np.array([value]))[0]
        for _ in range(2):
            xyz, _, converged = walk(self, xyz, lambda xyz, _: bool(molecule.in_hole(xyz, molecule.energy(xyz))))
            if molecule.in_hole(xyz, energy := molecule.energy(xyz)):
                raise hole_error(molecule.potential, f"{where} fell into", energy)
            if not converged:
                raise CalculationError(f"{where} did not converge; scan a shorter range, or scan rigidly")
            self.multiplier += self.stiffness * float(coordinate.excess(xyz, value))
        return coordinate.moved(xyz, np.array([value]))[0]


def _relaxed(molecule: Molecule, coordinate: Coordinate, values: Floats) -> Floats:
    """Outward from the point nearest to the start, each from its neighbour."""
    frames = np.empty((len(values), *molecule.xyz.shape))
    first = int(np.abs(coordinate.excess(molecule.xyz, values)).argmin())
    frames[first] = _Held(molecule, coordinate).relax(molecule.xyz, values[first])
    for step, end in (1, len(values)), (-1, -1):
        held = _Held(molecule, coordinate)
        for point in range(first + step, end, step):
            frames[point] = held.relax(frames[point - step], values[point])
    return frames


def _path(molecule: Molecule, coordinate: Coordinate, values: Floats, frames: Floats) -> Floats:
    if coordinate.kind == "bond" and coordinate.moving.sum() in (1, len(molecule.xyz) - 1):
        # A terminal atom's local mode: its neighbour recoils, and the rest of the molecule is too slow to follow.
        return (values - values[0]) / np.sqrt((1 / molecule.masses_amu[coordinate.atoms]).sum())
    return np.append(0, separation(frames[:-1], frames[1:], molecule.masses_amu).cumsum())


def _seen(molecule: Molecule, coordinate: Coordinate, start: float) -> Floats:
    """The coordinate's values in the training sample, over its images under the surface's symmetry."""
    domain = molecule.potential.domain
    images = [tuple(molecule.order.argsort()[coordinate.atoms])]
    for image in images:
        moved = {tuple(generator[list(image)]) for generator in domain.symmetry.generators}
        images += sorted(moved.difference(images))[: _MOST_IMAGES - len(images)]
    # The shift keeps a frame whose atoms lie exactly on a line from having no dihedral at all.
    frames = domain.frames_angstrom + np.random.default_rng(0).normal(0, 1e-9, molecule.xyz.shape)
    values = np.concatenate([measure(np.array(image), frames) for image in images])
    return (values - start) % 360 + start if coordinate.kind == "dihedral" else values
