"""Potential energy surfaces from permutationally invariant polynomials (PIPs)."""

from qcassay.analysis.pip.file import load
from qcassay.analysis.pip.fitting import fit
from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.pip.report import Errors, FitReport
from qcassay.analysis.pip.surface import Surface

__all__ = ["Errors", "FitOptions", "FitReport", "Surface", "fit", "load"]
