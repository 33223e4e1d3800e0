"""Which frames a fit uses, and how much each counts."""

from dataclasses import dataclass, replace

import numpy as np
from ase.data import atomic_numbers
from numpy.typing import NDArray

from qcassay.analysis.pip.fitting.checks import check_data
from qcassay.analysis.pip.fitting.weights import choose_delta
from qcassay.analysis.pip.fitting.wrong_labels import wrong_labels
from qcassay.analysis.pip.options import FitOptions
from qcassay.core.structure import hill_formula
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE

# A frame this many Δ above the lowest would have no weight, and would only stretch the surface's domain.
_HIGHEST_DELTAS = 30
_MOST_NAMED = 20


@dataclass(frozen=True, eq=False)
class Screened:
    """`doubts` are for the user to act on, and `choices` only to know."""

    data: TrainingData
    delta_hartree: float | None
    choices: list[str]
    doubts: list[str]


def screen(data: TrainingData, options: FitOptions) -> Screened:
    """Raises an `InputError` if the data as a whole are plainly wrong. The paper's fit takes every frame as it is."""
    data = _with_chosen_gradients(data, options)
    check_data(data)
    choices: list[str] = []
    doubts = [*data.notes, *_doubts_about_charge(data)]
    if options.order:
        return Screened(data, options.delta_hartree, choices, doubts)
    if (wrong := wrong_labels(data)).any():
        doubts.append(f"Left out, since the labels are far from those of like geometries: {_named(wrong)}.")
        data = data.take(~wrong)
    delta = options.delta_hartree or choose_delta(data.energies_hartree, len(data.symbols))
    if delta and not options.delta_hartree:
        heights = data.energies_hartree - data.energies_hartree.min()
        choices.append(
            f"Weights: Δ/(Δ + E − lowest E) with Δ = {delta:.3g} hartree, since the energies reach "
            f"{heights.max() * CM1_PER_HARTREE:,.0f} cm⁻¹."
        )
        if (high := heights > _HIGHEST_DELTAS * delta).any():
            choices.append(
                f"Left out: {high.sum():,} frames above {_HIGHEST_DELTAS * delta * CM1_PER_HARTREE:,.0f} cm⁻¹."
            )
            data = data.take(~high)
    return Screened(data, delta, choices, doubts)


def _with_chosen_gradients(data: TrainingData, options: FitOptions) -> TrainingData:
    if data.gradients_hartree_per_angstrom is None or options.gradient_frames is None:
        return data
    rising = np.argsort(np.where(data.has_gradient, data.energies_hartree, np.inf), kind="stable")
    gradients = data.gradients_hartree_per_angstrom.copy()
    gradients[rising[options.gradient_frames :]] = np.nan
    return replace(data, gradients_hartree_per_angstrom=gradients)


def _doubts_about_charge(data: TrainingData) -> list[str]:
    """Most formats carry no charge, and a surface serves only structures of its own."""
    electrons = sum(atomic_numbers[symbol] for symbol in data.symbols)
    if data.charge or data.multiplicity or electrons % 2 == 0:
        return []
    return [
        f"{hill_formula(data.symbols)} has an odd number of electrons ({electrons}) and is taken as a neutral "
        "radical. If it is an ion, give its charge (--charge)."
    ]


def _named(frames: NDArray[np.bool_]) -> str:
    numbers = np.flatnonzero(frames) + 1
    more = f" and {len(numbers) - _MOST_NAMED:,} more" if len(numbers) > _MOST_NAMED else ""
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_MOST_NAMED]))}{more}"
