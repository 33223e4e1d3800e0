"""Errors by method and group (Figs. 2 to 4 and 7 of the model-selection paper), and the tasks with the largest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.table import Page, Table, rounded, table
from qcassay.analysis.figures.theme import BLUE, GREEN, INK, ORANGE, PALE_BLUE, VERMILION
from qcassay.analysis.selection.comparison import BASELINE, Comparison
from qcassay.analysis.selection.error_models import ERROR_MODELS, GAUSSIAN, ErrorModel, Floats
from qcassay.analysis.selection.likelihood import Indices, clamp
from qcassay.analysis.selection.ranking import MethodScore, Ranking
from qcassay.core.errors import InputError
from qcassay.core.validation import suggestion

PANELS_ON_A_PAGE = 12

_MARKED_TASKS = 3
_FEWEST_FOR_A_CURVE = 5
_MOST_GROUPS_LISTED = 1000


class ErrorChoice(Page):
    method: str | None = Field(None, description="A histogram of each group for this method. Default: of each method.")
    in_group: str | None = Field(None, description="Only the tasks of this group.")
    panel: int = Field(0, ge=0, le=2**31, description=f"The first of the {PANELS_ON_A_PAGE} histograms to give.")


@dataclass(frozen=True)
class ErrorView:
    """`methods` and `groups` can be chosen. `panels` counts the histograms on all pages."""

    methods: list[str]
    groups: list[str]
    figures: list[Figure]
    panels: int
    panels_on_a_page: int
    largest: Table


def describe_errors(ranking: Ranking, comparison: Comparison, choice: ErrorChoice) -> ErrorView:
    entries = {entry.method: entry for entry in ranking.methods + ranking.baselines if entry.method != BASELINE}
    _check("method", choice.method, list(entries))
    _check("group", choice.in_group, comparison.group_names)
    groups = [comparison.group_names[group] for group in np.unique(comparison.groups)]
    if choice.method is None:
        panels = [(entry, choice.in_group) for entry in entries.values()]
    else:
        each = groups if choice.in_group is None and len(groups) > 1 else []
        panels = [(entries[choice.method], group) for group in (choice.in_group, *each)]
    figures = [
        _histogram(_Sample.of(comparison, entry.method, group), entry, ranking)
        for entry, group in panels[choice.panel :][:PANELS_ON_A_PAGE]
    ]
    largest = _largest(_Sample.of(comparison, panels[0][0].method, choice.in_group), ranking.unit, choice)
    return ErrorView(list(entries), groups[:_MOST_GROUPS_LISTED], figures, len(panels), PANELS_ON_A_PAGE, largest)


def task_errors(comparison: Comparison, method: str, places: Indices) -> Floats:
    """Reference − prediction, where a prediction beyond its task's bound counts as on it."""
    return comparison.reference[places] - clamp(comparison.predictions[method][places], comparison.bounds[places])


def _check(what: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        raise InputError(f"no {what} {name!r} is ranked{suggestion(name, known[:_MOST_GROUPS_LISTED])}")


@dataclass(frozen=True)
class _Sample:
    """One method's errors on the tasks at `places`. `exact` counts those left out for meeting on their bound."""

    comparison: Comparison
    method: str
    group: str | None
    places: Indices
    errors: Floats
    flagged: NDArray[np.bool_]
    exact: int

    @classmethod
    def of(cls, comparison: Comparison, method: str, group: str | None) -> "_Sample":
        wanted = ~comparison.zeros & (comparison.weights > 0)
        if group is not None:
            wanted &= comparison.groups == comparison.group_names.index(group)
        places = np.flatnonzero(wanted)
        errors = task_errors(comparison, method, places)
        exact = (errors == 0) & (comparison.reference[places] == 0) & (comparison.bounds[places] != 0)
        kept = ~np.isnan(errors) & ~exact
        flagged = comparison.flagged.get(method, np.zeros(len(wanted), bool))[places[kept]]
        return cls(comparison, method, group, places[kept], errors[kept], flagged, int(exact.sum()))

    def worst(self, count: int) -> Indices:
        sizes = -np.abs(self.errors)
        top = (
            np.flatnonzero(sizes <= np.partition(sizes, count)[count]) if count < len(sizes) else np.arange(len(sizes))
        )
        return top[np.argsort(sizes[top], kind="stable")][:count]

    def names(self, picks: Indices) -> list[str]:
        return self.comparison.names[self.places[picks]].tolist()

    def targets(self, picks: Indices) -> list[dict]:
        return [{"task": row, "method": self.method} for row in self.comparison.rows[self.places[picks]].tolist()]


def _histogram(sample: _Sample, entry: MethodScore, ranking: Ranking) -> Figure:
    errors, unit = sample.errors, ranking.unit
    edges = _edges(errors, ranking.epsilon)
    counts, grid = np.histogram(errors, edges)[0], np.linspace(edges[0], edges[-1], 161)

    def curve(model: ErrorModel, count: int, mu: float, sigma: float) -> tuple[Floats, Floats]:
        if count < _FEWEST_FOR_A_CURVE or sigma <= 0:
            return grid[:0], grid[:0]
        return grid, count * (edges[1] - edges[0]) / sigma * np.exp(model.log_density((grid - mu) / sigma))

    series = [
        Series(f"±{ranking.epsilon:.3g} {unit}", [-ranking.epsilon, ranking.epsilon], mark="band", colour=GREEN),
        Series("Tasks", edges, counts, "bars", PALE_BLUE),
        Series("Flagged", edges, np.histogram(errors[sample.flagged], edges)[0], "bars", ORANGE),
    ]
    facts = [f"{len(errors):,} tasks"]
    if len(errors):
        series.append(Series("Normal fit", *curve(GAUSSIAN, len(errors), errors.mean(), errors.std()), colour=BLUE))
        facts = [f"{len(errors):,} tasks: {_moments(errors)} {unit}"]
    if 0 < len(clean := errors[~sample.flagged]) < len(errors):
        series.append(Series("Fit, unflagged", *curve(GAUSSIAN, len(clean), clean.mean(), clean.std()), "dashed", INK))
        facts.append(f"Without the {sample.flagged.sum():,} flagged: {_moments(clean)}")
    if entry.error_model != GAUSSIAN.name and (fit := entry.groups.get(sample.group or "all")):
        model = ERROR_MODELS[entry.error_model]
        series.append(
            Series(f"{model.name.title()} fit", *curve(model, len(errors), fit.mu, fit.sigma), "dashed", GREEN)
        )
    if beyond := len(errors) - counts.sum():
        facts.append(f"Off the axis: {beyond:,}")
    if sample.exact:
        facts.append(f"Exact on their bound, and not shown: {sample.exact:,}")

    worst = sample.worst(_MARKED_TASKS)
    tips = [f"{name}: {rounded(error)} {unit}" for name, error in zip(sample.names(worst), errors[worst], strict=True)]
    marked = errors[worst].clip(edges[0], edges[-1])
    series.append(Series("Largest", marked, 0 * marked, "points", VERMILION, tips=tips, targets=sample.targets(worst)))
    return chart(
        sample.method if sample.group is None else f"{sample.method}: {sample.group}",
        ". ".join(facts) + ".",
        Axis(f"Reference − prediction ({unit})", (edges[0], edges[-1])),
        Axis("Tasks", (0, 1.15 * max(counts.max(), 1)), integers=True),
        series,
        height=170,
    )


def _edges(errors: Floats, epsilon: float) -> Floats:
    """Bins over the bulk and over zero. One wild error must not squeeze all the others into a single bar."""
    least, low, high, most = np.percentile(errors, [0, 5, 95, 100]) if len(errors) else np.zeros(4)
    reach = 1.5 * (high - low)
    first, last = min(max(least, low - reach), 0), max(min(most, high + reach), 0)
    spare = 0.04 * (last - first) or epsilon
    return np.linspace(first - spare, last + spare, 1 + int(np.clip(2 * np.sqrt(len(errors)), 12, 60)))


def _moments(errors: Floats) -> str:
    return f"mean {rounded(errors.mean())}, standard deviation {rounded(errors.std())}"


def _largest(sample: _Sample, unit: str, page: Page) -> Table:
    picks = sample.worst(page.offset + page.limit)[page.offset :]
    comparison, places = sample.comparison, sample.places[picks]
    groups = [comparison.group_names[group] for group in comparison.groups[places]]
    return table(
        f"Largest errors of {sample.method}",
        "An error is the reference less the prediction. A prediction beyond its task's bound counts as on it.",
        {
            "Task": ("", sample.names(picks)),
            "Group": ("", groups if len(comparison.group_names) > 1 else [None] * len(groups)),
            f"Reference ({unit})": (rounded, comparison.reference[places].tolist()),
            f"Prediction ({unit})": (rounded, comparison.predictions[sample.method][places].tolist()),
            f"Error ({unit})": (rounded, sample.errors[picks].tolist()),
            "Flags": ("", ["flagged" if flagged else None for flagged in sample.flagged[picks]]),
        },
        sample.targets(picks),
        more=page.offset + page.limit < len(sample.errors),
    )
