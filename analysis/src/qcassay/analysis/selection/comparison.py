"""Predictions beside their reference values: the form in which studies, tables and plain arrays are ranked."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Errors, Indices, Mask, Signs, clamp, open_sides
from qcassay.analysis.selection.sample import Sample
from qcassay.core.errors import InputError
from qcassay.methods.names import uncorrected

BASELINE = "none"
LARGEST_VALUE = 1e15

_BOUND_SIGNS = {"none": 0, "": 0, "nonnegative": 1, "nonpositive": -1}


@dataclass(frozen=True)
class FittedMethod:
    """The method `base` with a correction that was fitted to these tasks, at this charge in the paper's score."""

    base: str
    description: str
    penalty: float


@dataclass(frozen=True)
class Comparison:
    """Each array has one entry for each task. A prediction is NaN where its method has no value.

    `groups` indexes `group_names`. `rows` is each task's place in the study or table that it came from, and
    `cost_of(rows)` gives the CPU seconds of the methods whose cost is known. `zeros` marks the tasks that others are
    relative to: they have a place in an order, but no error. `flagged` marks doubtful predictions. `held_out` has the
    predictions of the `fitted` methods, each from a fit without its task. `dropped` counts tasks left out, by reason.

    `units` and `unseen` are those of a `Sample`. In a study that is part done, a task `stands_for` several.
    A shift's name states it in units of `shift_unit`, which is None where a shift has no meaning.
    `reference_seconds` is the cost of one of a table's reference values.
    """

    names: NDArray[np.str_]
    reference: Floats
    predictions: dict[str, Floats]
    groups: Indices
    group_names: list[str]
    bounds: Signs
    weights: Floats
    rows: Indices
    zeros: Mask
    units: Indices
    stands_for: Floats
    unseen: float = 0.0
    shift_unit: float | None = 1.0
    cost_of: Callable[[Indices], dict[str, float]] = lambda rows: {}
    reference_seconds: float = 0.0
    flagged: dict[str, Mask] = field(default_factory=dict)
    fitted: dict[str, FittedMethod] = field(default_factory=dict)
    held_out: dict[str, Floats] = field(default_factory=dict)
    dropped: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        reference: ArrayLike,
        predictions: dict[str, ArrayLike],
        *,
        names: ArrayLike | None = None,
        groups: ArrayLike = "all",
        bounds: ArrayLike = "none",
        weights: ArrayLike = 1.0,
    ) -> Self:
        """`groups`, `bounds` and `weights` each take one value for all tasks, or one for each."""
        reference = np.atleast_1d(np.asarray(reference, float))
        rows = np.arange(len(reference))

        def per_task(what: str, values: ArrayLike, kind: type) -> NDArray:
            array: NDArray = np.asarray(values, kind)
            if array.shape not in ((), rows.shape):
                raise InputError(f"{what} has shape {array.shape}, but there are {len(rows)} tasks")
            if kind is float and (np.abs(array) > LARGEST_VALUE).any():
                raise InputError(f"{what} has a value that is infinite or beyond {LARGEST_VALUE:g}")
            return np.broadcast_to(array, rows.shape)

        weights = per_task("weights", weights, float)
        if not (weights >= 0).all():
            raise InputError("weights cannot be negative or missing")
        group_names, group_indices = _labels(per_task("groups", groups, str).tolist())
        bound_names, bound_indices = _labels(per_task("bounds", bounds, str).tolist())
        signs = np.array(list(map(bound_sign, bound_names)), np.int8)[bound_indices]
        return cls(
            names=per_task("names", rows + 1 if names is None else names, str),
            reference=clamp(per_task("the reference", reference, float), signs),
            predictions={name: per_task(repr(name), values, float) for name, values in predictions.items()},
            groups=group_indices,
            group_names=group_names,
            bounds=signs,
            weights=weights,
            rows=rows,
            zeros=np.zeros(len(rows), bool),
            units=rows,
            stands_for=np.ones(len(rows)),
        )

    def take(self, keep: Mask | Indices) -> Self:
        arrays = ("names", "reference", "groups", "bounds", "weights", "rows", "zeros", "units", "stands_for")
        return replace(
            self,
            predictions={name: values[keep] for name, values in self.predictions.items()},
            flagged={name: values[keep] for name, values in self.flagged.items()},
            held_out={name: values[keep] for name, values in self.held_out.items()},
            **{name: getattr(self, name)[keep] for name in arrays},
        )

    def drop(self, unwanted: Mask, reason: str) -> Self:
        if not unwanted.any():
            return self
        if (unwanted | self.zeros).all():
            raise InputError(f"no task is left to rank: {reason}")
        return replace(self.take(~unwanted), dropped=self.dropped | {reason: int(unwanted.sum())})

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def with_corrected(self, predictions: dict[str, Floats], bases: dict[str, str]) -> Self:
        """With more methods, each of which has the cost and the flags of its base."""

        def inherited(values: dict[str, Any]) -> dict[str, Any]:
            return values | {name: values[base] for name, base in bases.items() if base in values}

        return replace(
            self,
            predictions=self.predictions | predictions,
            flagged=inherited(self.flagged),
            cost_of=lambda rows: inherited(self.cost_of(rows)),
        )

    def usable(self) -> Self:
        """Without the tasks and methods that nothing can be learnt from, and with the weights of Eq. 23."""
        if not len(self.rows):
            raise InputError("there are no tasks to rank")
        kept = self.drop(np.isnan(self.reference), "no reference value").drop(self.weights == 0, "a weight of zero")
        filled = {name: values for name, values in kept.predictions.items() if not np.isnan(values[~kept.zeros]).all()}
        if not filled:
            raise InputError("no method has a value for any task that has a reference value")
        empty = [name for name in kept.predictions if name not in filled]
        notes = [f"Left out for having no values: {listed(empty, 100)}."] if empty else []
        return replace(kept, predictions=filled, weights=kept.weights / kept.weights.max()).noting(*notes)

    def lacking(self) -> Mask:
        """The tasks for which some method has no value."""
        return np.any([np.isnan(values) for values in self.predictions.values()], axis=0)

    def any_flagged(self) -> Mask:
        return np.any([np.zeros(len(self.rows), bool), *self.flagged.values()], axis=0)

    def visible_errors(self, method: str) -> Floats:
        """Reference − prediction as a user meets it: a prediction beyond its task's bound counts as on it (Eq. 10)."""
        return self.reference - clamp(self.predictions[method], self.bounds)

    def fresh_predictions(self, method: str) -> Floats:
        """What the method would predict if each task were new to it."""
        return self.held_out.get(method, self.predictions[method])

    def fresh_errors(self, method: str) -> Floats:
        return self.reference - clamp(self.fresh_predictions(method), self.bounds)

    def sample(self) -> Sample:
        return Sample.of(self.weights * self.stands_for, self.units, self.unseen)

    def errors(self, prediction: Floats, epsilon: float) -> Errors:
        sides = open_sides(self.reference, self.bounds, epsilon)
        repeats = np.ones(len(self.rows))
        return Errors(
            self.reference - prediction, sides, self.groups, self.weights, repeats, len(self.group_names), epsilon
        )


def is_baseline(name: str) -> bool:
    """Whether it runs no calculation. A table's column may have any text as its name."""
    return name.startswith(BASELINE) and uncorrected(name) == BASELINE


def bound_sign(name: str) -> int:
    try:
        return _BOUND_SIGNS[name.lower().replace("-", "").replace("_", "").replace(" ", "")]
    except KeyError:
        raise InputError(f"unknown bound {name[:40]!r}; use none, nonnegative or nonpositive") from None


def dropped_notes(dropped: dict[str, int]) -> list[str]:
    return [f"Dropped {count:,} of the tasks: {reason}." for reason, count in dropped.items()]


def listed(names: Iterable[str], most: int = 6) -> str:
    """Such as `a, b and c`."""
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _labels(values: list[str]) -> tuple[list[str], Indices]:
    """The distinct values in the order of their first use, and each value's place among them."""
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    return list(places), np.fromiter(map(places.__getitem__, values), np.intp, len(values))
