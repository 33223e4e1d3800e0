"""Series on a pair of axes, as a Vega specification. Users' text goes into data and titles, never into expressions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, zip_longest
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.figures.figure import Figure
from qcassay.analysis.figures.theme import COLOURS, DASHES, INK, SHAPES, THEME

Mark = Literal["line", "dashed", "points", "cloud", "bars", "density", "intervals", "level", "limit", "band", "text"]
Spec = dict[str, Any]

_CHANNELS = ("fill", "stroke", "shape", "strokeDash")


@dataclass(frozen=True)
class Axis:
    """`title` carries the unit. With `names`, a y axis is a list, and a coordinate is a place in that list."""

    title: str
    domain: tuple[float, float] | None = None
    scale: Literal["linear", "log", "symlog"] = "linear"
    names: Sequence[str] = ()
    ticks: Sequence[float] = ()


@dataclass(frozen=True)
class Series:
    """A series with a `label` is in the legend, and one that repeats a label repeats its colour.

    line, dashed, points, cloud (many small points) and text take an `x` for each `y`; a NaN breaks a line.
    bars and density (a shade behind the rest, on a scale of its own) take the edges of the bins as `x`.
    intervals run from `x` to `x_end`. level is a horizontal line at each `y`, limit a vertical one at each `x`,
    and band shades the range between two `x`. `tips` are shown on hovering, and are what text prints.
    """

    label: str
    x: ArrayLike = ()
    y: ArrayLike = ()
    mark: Mark = "line"
    colour: str | None = None
    x_end: ArrayLike = ()
    tips: Sequence[str] = ()
    extras: Sequence[Spec] = ()


def chart(
    title: str, caption: str, x: Axis, y: Axis, series: Sequence[Series], *, width: int = 560, height: int = 300
) -> Figure:
    """Later series are drawn over earlier ones."""
    styles = _styles(series)
    data = [{"name": f"series{index}", "values": _values(each)} for index, each in enumerate(series)]
    densities = [index for index, each in enumerate(series) if each.mark == "density"]
    peak = max((point["y"] or 0 for index in densities for point in data[index]["values"]), default=0)
    scales = [
        _scale("x", x, [point.get(key) for each in data for point in each["values"] for key in ("x", "x2")]),
        _scale("y", y, [p.get("y") for i, each in enumerate(data) if i not in densities for p in each["values"]]),
        {"name": "density", "domain": [0, 3 * peak or 1], "range": "height"},
        {"name": "names", "type": "ordinal", "domain": list(range(len(y.names))), "range": list(y.names)},
    ]
    if any(each.mark == "bars" for each in series):
        scales[1]["zero"] = True
    legend = {each.label: style for each, style in reversed(list(zip(series, styles, strict=True))) if each.label}
    legend = {each.label: legend[each.label] for each in series if each.label}
    for channel in _CHANNELS:
        scales.append(
            {"name": channel, "type": "ordinal", "domain": [*legend], "range": [s[channel] for s in legend.values()]}
        )
    spec = {
        "$schema": "https://vega.github.io/schema/vega/v6.json",
        "description": f"{title}. {caption}",
        "width": width,
        "height": height,
        "config": THEME,
        "data": data,
        "scales": scales,
        "axes": [_axis("x", x), _axis("y", y)],
        "marks": [_mark(f"series{i}", each, style) for i, (each, style) in enumerate(zip(series, styles, strict=True))],
        "legends": [_legend(list(legend))] if len(legend) > 1 else [],
    }
    return Figure(title, caption, spec)


def _values(series: Series) -> list[Spec]:
    x, y, x_end = (_numbers(values) for values in (series.x, series.y, series.x_end))
    if series.mark in ("bars", "density", "band"):
        x, x_end = x[:-1], x[1:]
    columns = {"x": x, "y": y, "x2": x_end, "tip": list(series.tips)}
    given = {key: values for key, values in columns.items() if values}
    points = [dict(zip(given, values, strict=True)) for values in zip(*given.values(), strict=True)]
    points = [point | (extra or {}) for point, extra in zip_longest(points, series.extras)]
    if series.mark in ("line", "dashed"):
        return points
    return [point for point in points if None not in point.values() and (series.mark != "bars" or point["y"])]


def _numbers(values: ArrayLike) -> list[float | None]:
    return [float(f"{v:.9g}") if math.isfinite(v) else None for v in np.asarray(values, float).ravel().tolist()]


def _styles(series: Sequence[Series]) -> list[Spec]:
    """Series differ in shape or dash as well as in colour."""
    palette, shapes, dashes = cycle(COLOURS), cycle(SHAPES), cycle(DASHES)
    colours: dict[str, str] = {}
    styles = []
    for each in series:
        neutral = INK if each.mark in ("level", "limit", "text", "band", "density") else None
        colour = colours[each.label] = each.colour or neutral or colours.get(each.label) or next(palette)
        style: Spec = {"fill": colour, "stroke": colour, "shape": "stroke", "strokeDash": [1, 0]}
        if each.mark in ("points", "cloud"):
            style |= {"shape": next(shapes), "stroke": "transparent"}
        elif each.mark in ("bars", "density", "band"):
            style |= {
                "shape": "square",
                "stroke": "transparent",
                "fill": colour + ("" if each.mark == "bars" else "22"),
            }
        elif each.mark in ("dashed", "level", "limit"):
            style["strokeDash"] = next(dashes)
        styles.append(style)
    return styles


def _mark(source: str, series: Series, style: Spec) -> Spec:
    x, x2, y = ({"scale": field[0], "field": field} for field in ("x", "x2", "y"))
    top, bottom, right = {"value": 0}, {"signal": "height"}, {"signal": "width"}
    fill = {"fill": {"value": style["fill"]}}
    stroke = {name: {"value": style[name]} for name in ("stroke", "strokeDash")}
    symbol = {"x": x, "y": y, "shape": {"value": style["shape"]}, **fill}
    line = {"x": x, "y": y, "defined": {"signal": "isValid(datum.x) && isValid(datum.y)"}, **stroke}
    placed = {name: {"field": name} for name in ("align", "dx", "dy")} if series.extras else {}
    kind, channels = {
        "line": ("line", line),
        "dashed": ("line", line),
        "points": ("symbol", symbol | {"size": {"value": 80}, "stroke": {"value": "white"}}),
        "cloud": ("symbol", symbol | {"size": {"value": 16}, "opacity": {"value": 0.6}}),
        "bars": ("rect", {"x": x, "x2": x2, "y": y, "y2": bottom, **fill}),
        "density": ("rect", {"x": x, "x2": x2, "y": y | {"scale": "density"}, "y2": bottom, **fill}),
        "band": ("rect", {"x": x, "x2": x2, "y": top, "y2": bottom, **fill}),
        "intervals": ("rule", {"x": x, "x2": x2, "y": y, "strokeWidth": {"value": 3}, **stroke}),
        "level": ("rule", {"x": top, "x2": right, "y": y, **stroke}),
        "limit": ("rule", {"x": x, "y": top, "y2": bottom, **stroke}),
        "text": ("text", {"x": x, "y": y, "text": {"field": "tip"}, **placed, **fill}),
    }[series.mark]
    if series.tips and kind != "text":
        channels = channels | {"tooltip": {"field": "tip"}}
    return {
        "type": kind,
        "from": {"data": source},
        "encode": {"update": channels},
        "clip": series.mark not in ("points", "text"),
        "interactive": "tooltip" in channels,
        "aria": False,
    }


def _scale(name: str, axis: Axis, values: list[float | None]) -> Spec:
    scale: Spec = {"name": name, "range": "width" if name == "x" else "height"}
    if axis.names:
        return scale | {"type": "point", "domain": list(range(len(axis.names))), "padding": 0.6}
    shown = [value for value in values if value is not None and (value > 0 or axis.scale != "log")] or [1]
    low, high = axis.domain or (min(shown), max(shown))
    if low == high:
        low, high = (low / 2, high * 2) if axis.scale == "log" else (low - 1, high + 1)
    return scale | {"type": axis.scale, "domain": [low, high], "nice": not axis.domain and name == "y", "zero": False}


def _axis(name: str, axis: Axis) -> Spec:
    spec: Spec = {"scale": name, "orient": "bottom" if name == "x" else "left", "title": axis.title}
    if axis.names:
        return spec | {"encode": {"labels": {"update": {"text": {"scale": "names", "field": "value"}}}}}
    count = {"tickCount": {"signal": "ceil(width / 80)" if name == "x" else "ceil(height / 50)"}}
    return spec | ({"values": list(axis.ticks), "format": ",~r"} if axis.ticks else count)


def _legend(labels: list[str]) -> Spec:
    """As many columns as the width has room for."""
    columns = {"signal": f"max(1, floor(width / {_legend_width(labels)}))"}
    return {channel: channel for channel in _CHANNELS} | {"columns": columns}


def _legend_width(labels: list[str]) -> int:
    return 30 + 5 * min(max(map(len, labels)), 40)
