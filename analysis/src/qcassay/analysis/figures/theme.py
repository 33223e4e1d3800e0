"""How every figure looks. The colours are from Okabe and Ito's set, which the colour-blind can tell apart."""

BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
INK, GREY, PALE_GREY, PALE_BLUE = "#1c2733", "#7d8894", "#c3ced9", "#a9cfe8"

COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
SHAPES = ("circle", "diamond", "triangle-up", "square", "cross")
DASHES = ([6, 4], [2, 3], [8, 3, 2, 3])

_FONT = "Helvetica, Arial, Liberation Sans, sans-serif"
_LABELS = {"labelFont": _FONT, "labelFontSize": 12, "labelColor": "#44505c"}

THEME = {
    "background": "white",
    "padding": 6,
    "autosize": {"type": "fit-x", "contains": "padding"},
    "axis": _LABELS
    | {
        "titleFont": _FONT,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": INK,
        "titlePadding": 8,
        "grid": True,
        "gridColor": "#edf0f3",
        "domainColor": GREY,
        "tickColor": GREY,
        "labelOverlap": "greedy",
        "labelSeparation": 4,
        "labelLimit": 0,
    },
    "legend": _LABELS
    | {
        "orient": "top",
        "direction": "horizontal",
        "offset": 10,
        "columnPadding": 14,
        "labelLimit": 0,
        "symbolSize": 130,
        "symbolStrokeWidth": 2,
    },
    "title": {"font": _FONT, "fontSize": 14, "color": INK, "anchor": "start", "offset": 8},
    "line": {"strokeWidth": 2, "strokeJoin": "round"},
    "rule": {"strokeWidth": 1.25},
    "symbol": {"strokeWidth": 1},
    "text": {"font": _FONT, "fontSize": 12, "baseline": "middle"},
}
