"""What the fit of a pair potential reports."""

from dataclasses import dataclass

from pydantic import TypeAdapter

from qcassay.analysis.pairs.potential import PairPotential
from qcassay.analysis.selection.comparison import listed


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
class HeldOut:
    """The method without and with the potential, each task judged by the one of `potentials` that left out its fold.

    The errors are in the unit of the fit's options.
    """

    chance_before: float
    chance_after: float
    chance_interval: tuple[float, float]
    mae_before: float
    mae_after: float
    helps: bool
    potentials: list[PairPotential]


@dataclass(frozen=True)
class PairFit:
    """`tic` and `aic` are the charge for the potential on the tasks that it was fitted to.

    `success_before` and `success_after` are the paper's measure. `held_out` is None for a potential with no curve, and
    for the fits of release 0.1, which all had a free μ.
    """

    potential: PairPotential
    tasks: int
    tic: float
    aic: float
    success_before: float
    success_after: float
    sweeps: list[Sweep]
    recommendation: str
    notes: list[str]
    free_mu: bool = True
    held_out: HeldOut | None = None

    @property
    def description(self) -> str:
        """What tells it from another fit of the same method."""
        return (describe(self.potential) or "no curve") + (", free μ" if self.free_mu else "")

    @property
    def verdict(self) -> str:
        if not self.held_out:
            return "not tested"
        return "helps" if self.held_out.helps else "does not help"


def describe(potential: PairPotential) -> str:
    return listed(
        (
            f"{'-'.join(curve.elements)} of degree {len(curve.coefficients_hartree)} to {curve.cutoff_angstrom:.2f} Å"
            for curve in potential.curves
        ),
        most=3,
    )


def as_pair_fit(value: object) -> PairFit:
    """A fit from its JSON, which is its job's result."""
    return TypeAdapter(PairFit).validate_python(value)
