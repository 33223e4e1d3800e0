"""Errors by method and group (Figs. 2 to 4 and 7 of the model-selection paper), and the tasks with the largest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.chart import Mark
from qcassay.analysis.figures.table import Page, Table, precise, rounded, table
from qcassay.analysis.figures.theme import BLUE, GREEN, INK, ORANGE, PALE_BLUE, VERMILION
from qcassay.analysis.selection.comparison import BASELINE, Comparison
from qcassay.analysis.selection.error_models import ERROR_MODELS, GAUSSIAN, ErrorModel, Floats
from qcassay.analysis.selection.likelihood import Indices
from qcassay.core.errors import InputError
from qcassay.core.ranking import MethodScore, Ranking
from qcassay.core.validation import suggestion

PANELS_ON_A_PAGE = 12
MOST_GROUPS_LISTED = 1000

_HEIGHT = 170
_MARKED_TASKS = 3
_FEWEST_FOR_A_CURVE = 5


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
    largest = _largest(_Sample.of(comparison, panels[0][0].method, choice.in_group), ranking, choice)
    return ErrorView(list(entries), groups[:MOST_GROUPS_LISTED], figures, len(panels), PANELS_ON_A_PAGE, largest)


def _check(what: str, name: str | None, known: list[str]) -> None:
    if name is not None and name not in known:
        raise InputError(f"no {what} {name!r} is ranked{suggestion(name, known[:MOST_GROUPS_LISTED])}")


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
        errors = comparison.visible_errors(method)[places]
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
    errors, clean, unit = sample.errors, sample.errors[~sample.flagged], ranking.unit
    title = sample.method if sample.group is None else f"{sample.method}: {sample.group}"
    x_title = f"Reference − prediction ({unit})"
    if not len(errors):
        notice = Series("", [0], [0.5], "labels", tips=["No error to show"])
        x, y = Axis(x_title, (-ranking.epsilon, ranking.epsilon)), Axis("Tasks", (0, 1), integers=True)
        return chart(title, _caption(sample, unit, 0), x, y, [notice], _HEIGHT)

    edges = _edges(errors, ranking.epsilon)
    counts, curves = np.histogram(errors, edges)[0], _curves(sample, entry, edges)
    worst = sample.worst(_MARKED_TASKS)
    tips = [f"{name}: {rounded(error)} {unit}" for name, error in zip(sample.names(worst), errors[worst], strict=True)]
    marked = errors[worst].clip(edges[0], edges[-1])
    series = [
        Series(f"±{ranking.epsilon:.3g} {unit}", [-ranking.epsilon, ranking.epsilon], mark="band", colour=GREEN),
        # The unflagged tasks are drawn over all of them, which leaves the flagged ones stacked on top.
        Series("Flagged", edges, counts * sample.flagged.any(), "bars", ORANGE),
        Series("Tasks", edges, np.histogram(clean, edges)[0], "bars", PALE_BLUE),
        *curves,
        Series("Largest", marked, 0 * marked, "points", VERMILION, tips=tips, targets=sample.targets(worst)),
    ]
    peak = np.clip(max((np.asarray(curve.y).max() for curve in curves), default=0), counts.max(), 2 * counts.max())
    x, y = Axis(x_title, (edges[0], edges[-1])), Axis("Tasks", (0, 1.08 * peak), integers=True)
    return chart(title, _caption(sample, unit, len(errors) - int(counts.sum())), x, y, series, _HEIGHT)


def _edges(errors: Floats, epsilon: float) -> Floats:
    """Bins over the bulk and over zero. One wild error must not squeeze all the others into a single bar."""
    least, low, high, most = np.percentile(errors, [0, 5, 95, 100])
    least, most = max(least, low - 1.5 * (high - low)), min(most, high + 1.5 * (high - low))
    first, last = min(least, 0), max(most, 0)
    spare = 0.1 * (last - first) or epsilon
    bins = 2 * np.sqrt(len(errors)) * (last - first + 2 * spare) / (most - least or spare)
    return np.linspace(first - spare, last + spare, 1 + int(np.clip(bins, 12, 70)))


def _curves(sample: _Sample, entry: MethodScore, edges: Floats) -> list[Series]:
    """Normal curves with the errors' own moments, as in the paper; and the ranking's model, where that is another."""
    errors, clean = sample.errors, sample.errors[~sample.flagged]
    fits: list[tuple[str, Mark, str, ErrorModel, int, float, float]] = [
        ("Normal fit", "line", BLUE, GAUSSIAN, len(errors), errors.mean(), errors.std())
    ]
    if 0 < len(clean) < len(errors):
        fits.append(("Fit, unflagged", "dashed", INK, GAUSSIAN, len(clean), clean.mean(), clean.std()))
    if entry.error_model != GAUSSIAN.name and (fit := entry.groups.get(sample.group or "all")):
        model = ERROR_MODELS[entry.error_model]
        fits.append((f"{model.name.title()} fit", "dashed", GREEN, model, len(errors), fit.mu, fit.sigma))
    x, width = np.linspace(edges[0], edges[-1], 161), edges[1] - edges[0]
    return [
        Series(label, x, count * width / sigma * np.exp(model.log_density((x - mu) / sigma)), mark, colour)
        for label, mark, colour, model, count, mu, sigma in fits
        if count >= _FEWEST_FOR_A_CURVE and sigma > width / 10
    ]


def _caption(sample: _Sample, unit: str, off_axis: int) -> str:
    errors, clean = sample.errors, sample.errors[~sample.flagged]
    sentences = [f"Tasks: {len(errors):,}; {_moments(errors)} {unit}."] if len(errors) else []
    if 0 < len(clean) < len(errors):
        sentences.append(f"Without the {sample.flagged.sum():,} flagged: {_moments(clean)}.")
    if off_axis:
        sentences.append(f"Off the axis: {off_axis:,}.")
    if sample.exact:
        sentences.append(f"Left out as exactly right, on their bound: {sample.exact:,}.")
    return " ".join(sentences) or "The method has no value for these tasks."


def _moments(errors: Floats) -> str:
    return f"mean {rounded(errors.mean())}, standard deviation {rounded(errors.std())}"


def _largest(sample: _Sample, ranking: Ranking, page: Page) -> Table:
    picks = sample.worst(page.offset + page.limit)[page.offset :]
    comparison, places, unit = sample.comparison, sample.places[picks], ranking.unit
    groups = [comparison.group_names[group] for group in comparison.groups[places]]
    return table(
        f"Largest errors of {sample.method}",
        "An error is the reference less the prediction. A prediction beyond its task's bound counts as on it.",
        {
            "Task": ("", sample.names(picks)),
            "Group": ("", groups if len(comparison.group_names) > 1 else [None] * len(groups)),
            f"Reference ({unit})": (precise, comparison.reference[places].tolist()),
            f"Prediction ({unit})": (precise, comparison.predictions[sample.method][places].tolist()),
            f"Error ({unit})": (rounded, sample.errors[picks].tolist()),
            "Flags": ("", ["flagged" if flagged else None for flagged in sample.flagged[picks]]),
        },
        sample.targets(picks),
        more=page.offset + page.limit < len(sample.errors),
        settings=ranking.written_settings(),
    )
