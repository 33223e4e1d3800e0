"""Figures, each described once in Vega: the dashboard, the report and the command line all draw that description."""

from qcassay.analysis.figures.chart import Axis, Series, chart
from qcassay.analysis.figures.figure import Figure

__all__ = ["Axis", "Figure", "Series", "chart"]
