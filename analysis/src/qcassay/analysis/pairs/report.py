"""What the fit of a pair potential reports."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from qcassay.analysis.pairs.potential import PairPotential


@dataclass(frozen=True)
class Sweep:
    """Fig. 5 and 6 for one pair of elements. `degree` is the one chosen; 0 means that the pair gets no curve.

    The changes have one entry for each degree from 1, and are relative to having no curve for this pair: in D̂,
    in D̂ + TIC with and without the charge for leverage, and in D̂ + AIC. The former TIC chooses the degree.
    The curves are sampled at `distances_angstrom`, at the chosen and the last degree.
    """

    elements: tuple[str, str]
    degree: int
    aic_degree: int
    cutoffs_angstrom: list[float]
    d_hat_change: list[float]
    tic_change: list[float]
    plain_tic_change: list[float]
    aic_change: list[float]
    distances_angstrom: list[float]
    curve_kcal_mol: list[float]
    last_curve_kcal_mol: list[float]


@dataclass(frozen=True)
class PairFit:
    """`tic` and `aic` are the charge for the potential on the tasks that it was fitted to."""

    potential: PairPotential
    tasks: int
    tic: float
    aic: float
    success_before: float
    success_after: float
    sweeps: list[Sweep]
    recommendation: str
    notes: list[str]


def as_pair_fit(value: object) -> PairFit:
    """A fit from its JSON, which is its job's result."""
    return TypeAdapter(PairFit).validate_python(value)
