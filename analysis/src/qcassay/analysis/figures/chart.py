"""Series on a pair of axes, as a Vega specification. Users' text goes into data and titles, never into expressions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.figures.axes import Axis, Spec
from qcassay.analysis.figures.figure import Figure
from qcassay.analysis.figures.labels import LETTER_PIXELS, anchor, place_labels, short_names
from qcassay.analysis.figures.theme import COLOURS, DASHES, INK, SHAPES, THEME

Mark = Literal[
    "line", "dashed", "points", "cloud", "labels", "bars", "density", "intervals", "ribbon", "level", "limit", "band"
]

_LEGEND_CHANNELS = ("fill", "stroke", "shape", "strokeDash")
# Labels are laid out for a plot on a phone, in a saved figure and on a laptop.
_WIDTHS = (260, 480, 630)
# A saved figure grows wider for a long title or long names.
_SAVED_WIDTH, _PLOT_BESIDE_NAMES, _TITLE_LETTER_PIXELS = 560, 400, 8


@dataclass(frozen=True)
class Series:
    """A series with a `label` is in the legend, and one that repeats a label repeats its colour.

    line, dashed, points, cloud (many small points) and labels take an `x` for each `y`; a NaN breaks a line.
    bars and density (a shade behind the rest, on a scale of its own) take the edges of the bins as `x`.
    intervals run from `x` to `x_end`, and a ribbon from `y` to `y_end`. level is a horizontal line at each `y`, limit a
    vertical one at each `x`, and band shades the range between two `x`. `tips` show on hovering, or are labels' text.
    `targets` say what the dashboard opens when a point is clicked.
    """

    label: str
    x: ArrayLike = ()
    y: ArrayLike = ()
    mark: Mark = "line"
    colour: str | None = None
    x_end: ArrayLike = ()
    tips: Sequence[str] = ()
    targets: Sequence[Spec] = ()
    y_end: ArrayLike = ()


def chart(title: str, caption: str, x: Axis, y: Axis, series: Sequence[Series], height: int = 280) -> Figure:
    """Later series are drawn over earlier ones."""
    drawn = [(each, _points(each), style) for each, style in zip(series, _styles(series), strict=True)]
    marks = {each.mark for each in series}
    xs = [point.get(key) for _, points, _ in drawn for point in points for key in ("x", "x2")]
    ys = [point.get("y") for each, points, _ in drawn if each.mark != "density" for point in points]
    x, y = x.fitted(xs, 0.04 if marks & {"points", "cloud"} else 0, False), y.fitted(ys, 0.06, "bars" in marks)
    peak = max((point["y"] for each, points, _ in drawn if each.mark == "density" for point in points), default=0)
    legend: dict[str, Spec] = {}
    for each, points, style in drawn:
        if each.mark == "labels":
            _lay_out(points, x, y, height)
        if each.label and points:
            legend.setdefault(each.label, style)

    def layout(whole_names: bool) -> Spec:
        labels = list(legend) if whole_names else short_names(list(legend))
        styles = {name: [style[name] for style in legend.values()] for name in _LEGEND_CHANNELS}
        return {
            "scales": [
                *x.scales("x", whole_names),
                *y.scales("y", whole_names),
                {"name": "density", "domain": [0, 3 * peak or 1], "range": "height"},
                *({"name": name, "type": "ordinal", "domain": labels, "range": styles[name]} for name in styles),
            ],
            "legends": [_legend(labels)] if len(labels) > 1 else [],
        }

    spec = {
        "$schema": "https://vega.github.io/schema/vega/v6.json",
        "width": _SAVED_WIDTH,
        "height": height,
        "config": THEME,
        # Vega narrows `width` to make room for the axis, too late for the legend to gain a row.
        "signals": [{"name": "room", "init": "width - 60"}],
        "data": [{"name": f"series{index}", "values": points} for index, (_, points, _) in enumerate(drawn)],
        "axes": [x.guide("x"), y.guide("y")],
        "marks": [_mark(f"series{index}", each, style) for index, (each, _, style) in enumerate(drawn)],
        **layout(whole_names=False),
    }
    beside = _PLOT_BESIDE_NAMES + LETTER_PIXELS * max(map(len, y.names), default=0)
    across = _TITLE_LETTER_PIXELS * max(map(len, [title, *legend]))
    saved = {"title": {"text": title}, "width": max(_SAVED_WIDTH, beside, across), **layout(whole_names=True)}
    return Figure(title, caption, spec, {key: value for key, value in saved.items() if value != spec.get(key)})


def _points(series: Series) -> list[Spec]:
    x, y, x_end, y_end = map(_numbers, (series.x, series.y, series.x_end, series.y_end))
    if series.mark in ("bars", "density", "band"):
        x, x_end = x[:-1], x[1:]
    columns: dict[str, Sequence] = {"x": x, "y": y, "x2": x_end, "y2": y_end}
    columns |= {"tip": series.tips, "target": series.targets}
    given = {key: values for key, values in columns.items() if len(values)}
    points = [dict(zip(given, values, strict=True)) for values in zip(*given.values(), strict=True)]
    if series.mark in ("line", "dashed"):
        return points
    return [point for point in points if None not in point.values() and (series.mark != "bars" or point["y"])]


def _numbers(values: ArrayLike) -> list[float | None]:
    return [float(f"{v:.9g}") if math.isfinite(v) else None for v in np.asarray(values, float).ravel().tolist()]


def _lay_out(points: list[Spec], x: Axis, y: Axis, height: int) -> None:
    across, down = x.shares([point["x"] for point in points]), 1 - y.shares([point["y"] for point in points])
    texts = [point["tip"] for point in points]
    layouts = [place_labels(across * width, down * height, texts, width, height) for width in _WIDTHS]
    for point, *offsets in zip(points, *layouts, strict=True):
        point["anchors"] = list(map(anchor, offsets))


def _styles(series: Sequence[Series]) -> list[Spec]:
    """Series differ in shape or dash as well as in colour."""
    palette, shapes, dashes = cycle(COLOURS), cycle(SHAPES), cycle(DASHES)
    colours: dict[str, str] = {}
    styles = []
    for each in series:
        neutral = INK if each.mark in ("level", "limit", "labels", "band", "density") else None
        colour = colours[each.label] = each.colour or neutral or colours.get(each.label) or next(palette)
        style: Spec = {"fill": colour, "stroke": "transparent", "shape": "square", "strokeDash": [1, 0]}
        if each.mark in ("points", "cloud"):
            style["shape"] = next(shapes)
        elif each.mark in ("density", "band", "ribbon"):
            style["fill"] += "22"
        elif each.mark != "bars":
            style |= {"shape": "stroke", "stroke": colour}
        if each.mark in ("dashed", "level", "limit"):
            style["strokeDash"] = next(dashes)
        styles.append(style)
    return styles


def _mark(source: str, series: Series, style: Spec) -> Spec:
    x, x2, y, y2 = ({"scale": field[0], "field": field} for field in ("x", "x2", "y", "y2"))
    start, bottom, right = {"value": 0}, {"signal": "height"}, {"signal": "width"}
    fill = {"fill": {"value": style["fill"]}}
    stroke = {name: {"value": style[name]} for name in ("stroke", "strokeDash")}
    symbol = {"x": x, "y": y, "shape": {"value": style["shape"]}, **fill}
    line = {"x": x, "y": y, "defined": {"signal": "isValid(datum.x) && isValid(datum.y)"}, **stroke}
    place = f"datum.anchors[width < {_WIDTHS[1] - 30} ? 0 : width < {_WIDTHS[2] - 30} ? 1 : 2]"
    label = {"text": "datum.tip"} | {name: f"{place}.{name}" for name in anchor(None)}
    kinds: dict[Mark, tuple[str, Spec]] = {
        "line": ("line", line),
        "dashed": ("line", line),
        "points": ("symbol", symbol | {"size": {"value": 100}, "stroke": {"value": "white"}}),
        "cloud": ("symbol", symbol | {"size": {"value": 20}, "opacity": {"value": 0.6}}),
        "labels": ("text", {"x": x, "y": y, **fill, **{name: {"signal": rule} for name, rule in label.items()}}),
        "bars": ("rect", {"x": x, "x2": x2, "y": y, "y2": bottom, **fill}),
        "density": ("rect", {"x": x, "x2": x2, "y": y | {"scale": "density"}, "y2": bottom, **fill}),
        "band": ("rect", {"x": x, "x2": x2, "y": start, "y2": bottom, **fill}),
        "intervals": ("rule", {"x": x, "x2": x2, "y": y, "strokeWidth": {"value": 4}, **stroke}),
        "ribbon": ("area", {"x": x, "y": y, "y2": y2, **fill}),
        "level": ("rule", {"x": start, "x2": right, "y": y, **stroke}),
        "limit": ("rule", {"x": x, "y": start, "y2": bottom, **stroke}),
    }
    kind, channels = kinds[series.mark]
    hovers = bool(series.tips) and kind != "text"
    return {
        "type": kind,
        "from": {"data": source},
        "encode": {"update": channels | ({"tooltip": {"field": "tip"}} if hovers else {})},
        "clip": series.mark not in ("points", "labels"),
        "interactive": hovers,
        "aria": False,
    }


def _legend(labels: list[str]) -> Spec:
    """In one row where the width has room for it, and otherwise in as many columns as it has."""
    widths = [34 + LETTER_PIXELS * len(label) for label in labels]
    columns = f"room > {sum(widths)} ? {len(labels)} : max(1, floor(room / {max(widths) - 15}))"
    return {channel: channel for channel in _LEGEND_CHANNELS} | {"columns": {"signal": columns}}
