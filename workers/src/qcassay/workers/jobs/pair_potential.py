"""The job that fits a pair potential."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.analysis.pairs.fitting import fit_pairs
from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.pairs.report import PairFit
from qcassay.analysis.pairs.tasks import PairTasks


def run(options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]) -> PairFit:
    fit = fit_pairs(PairTasks.load(inputs["tasks.npz"]), PairOptions(**options), progress)
    output.write_bytes(fit.potential.to_bytes())
    return fit
