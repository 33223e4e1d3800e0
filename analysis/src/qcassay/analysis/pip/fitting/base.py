"""The base of Δ-learning: a method or a surface, to which the fit adds a correction."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from qcassay.analysis.pip.basis.terms import padded
from qcassay.analysis.pip.file import load
from qcassay.analysis.pip.fitting.labels import Labels, label
from qcassay.analysis.pip.fitting.progress import Advance
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.pip.surface import Surface
from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.training import TrainingData
from qcassay.methods import parse_method

Base = MethodPotential | Surface


def open_base(name: str, data: TrainingData) -> Base:
    """A method's name, or else a surface's file."""
    try:
        method = parse_method(name)
    except InputError as error:
        if not (path := Path(name.removeprefix("pip:"))).is_file():
            raise InputError(f"the base {name!r} is neither a surface's file nor a method ({error})") from None
        (surface := load(path)).check_species(data)
        return surface
    if method.files:
        raise InputError(f"the base {name} names a stored file; download the surface, and give its file as the base")
    return MethodPotential.for_data(method.name, data)


def base_method(base: Base | None) -> str | None:
    """The method that the corrected surface will call, if any."""
    return base.method if isinstance(base, MethodPotential) else base.base if base else None


def base_seconds(base: Base, data: TrainingData) -> float:
    """For one frame. Raises an `InputError` if the base cannot compute the molecule."""
    xyz = data.coordinates_angstrom[data.energies_hartree.argmin()]
    try:
        for _ in range(2):  # The first call loads the engine.
            start = time.process_time()
            (base.energy_and_gradient if data.has_gradient.any() else base.energy)(xyz)
    except CalculationError as error:
        raise InputError(f"the base cannot compute the data's lowest frame: {error}") from None
    return time.process_time() - start


def method_labels(base: Base, data: TrainingData, advance: Advance) -> Labels | None:
    """Those of the base's method, which is not part of the polynomial."""
    if method := base_method(base):
        potential = MethodPotential.for_data(method, data)
        return label(potential, data.coordinates_angstrom, bool(data.has_gradient.any()), advance)
    return None


def summed(base: Surface, correction: Definition) -> Definition:
    """One polynomial within the base's guard, whose floor moves with the correction."""
    own, floor = base.definition, base.definition.guard.floor
    shifts, _ = Kernel(correction).batch(base.domain.frames_angstrom, with_gradients=False)
    return Definition(
        own.variables,
        replace(own.guard, floor=replace(floor, level=floor.level + float(np.quantile(shifts, 0.01)))),
        np.concatenate(padded(own.monomials, correction.monomials)),
        np.concatenate([own.coefficients, correction.coefficients]),
    )


def widened(domain: Domain, base: Domain) -> Domain:
    """A correction's few frames, together with all that its base has seen."""
    return replace(
        domain,
        bonds=base.bonds,
        shortest_angstrom=np.minimum(domain.shortest_angstrom, base.shortest_angstrom),
        longest_angstrom=np.maximum(domain.longest_angstrom, base.longest_angstrom),
        highest_hartree=max(domain.highest_hartree, domain.lowest_hartree + base.highest_hartree - base.lowest_hartree),
        frames_angstrom=base.frames_angstrom,
    )
