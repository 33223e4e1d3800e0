"""Figures and tables, each described once: the dashboard, the report and the command line draw that description."""

from qcassay.analysis.figures.axes import Axis
from qcassay.analysis.figures.chart import Series, chart
from qcassay.analysis.figures.figure import Figure

__all__ = ["Axis", "Figure", "Series", "chart"]
