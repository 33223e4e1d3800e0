"""Outputs as training data: each geometry for which a job gave a gradient, or else its last one."""

from collections.abc import Mapping

import numpy as np

from qcassay.core.errors import InputError
from qcassay.core.readers.outputs.output import Output
from qcassay.core.readers.stated_units import StatedUnits
from qcassay.core.readers.written import Written

_MOST_NAMED = 5


def from_outputs(outputs: Mapping[str, Output]) -> Written:
    """By their files' names. Jobs that failed are left out with a note, unless all did."""
    failed = [f"{name} ({output.failure})" for name, output in outputs.items() if output.failure]
    sound = {name: output for name, output in outputs.items() if not output.failure}
    if not sound:
        raise InputError(f"no job gave an energy: {failed[0]}" if failed else "it holds no program's output")
    first_name, first = next(iter(sound.items()))
    for name, output in sound.items():
        try:
            output.whole()
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        if output.method != first.method:
            raise InputError(f"the methods are mixed: {first_name} is {first.method}, and {name} is {output.method}")
        if (output.symbols, output.charge, output.multiplicity) != (first.symbols, first.charge, first.multiplicity):
            raise InputError(f"{name} differs from {first_name} in its atoms, their order, its charge or its spin")

    points = [point for output in sound.values() for point in output.points]
    missing = np.full((len(first.symbols), 3), np.nan)
    gradients = [missing if gradient is None else gradient for _, _, gradient in points]
    left_out = f"{len(failed)} jobs are left out, such as {', '.join(failed[:_MOST_NAMED])}"
    return Written(
        symbols=first.symbols,
        coordinates_angstrom=np.array([point.coordinates_angstrom for point in points]),
        energies=np.array([point.energy_hartree for point in points]),
        derivatives=None if all(each is missing for each in gradients) else np.array(gradients),
        derivative_key="gradients",
        units=StatedUnits(energy="hartree", derivative_length="angstrom"),
        charge=first.charge,
        multiplicity=first.multiplicity,
        notes=[left_out] if failed else [],
    )
