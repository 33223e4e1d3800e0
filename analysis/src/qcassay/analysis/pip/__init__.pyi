from .file import load as load
from .fitting.steps import fit as fit
from .options import FitOptions as FitOptions
from .report import Errors as Errors
from .report import FitReport as FitReport
from .surface import Surface as Surface
