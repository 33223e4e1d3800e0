"""What a surface is for: stationary points, spectra, paths, scans, and the search for its holes."""

from qcassay.analysis.pes.dvr import levels
from qcassay.analysis.pes.holes import find_holes
from qcassay.analysis.pes.molecule import Molecule, place
from qcassay.analysis.pes.options import HoleOptions, LearningOptions, ScanOptions
from qcassay.analysis.pes.paths import reaction_path
from qcassay.analysis.pes.scans import scan
from qcassay.analysis.pes.stationary import find_saddle, frequencies, minimize
from qcassay.analysis.pes.trust import HoleError

__all__ = [
    "HoleError",
    "HoleOptions",
    "LearningOptions",
    "Molecule",
    "ScanOptions",
    "find_holes",
    "find_saddle",
    "frequencies",
    "levels",
    "minimize",
    "place",
    "reaction_path",
    "scan",
]
