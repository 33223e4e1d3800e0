"""Fits a surface."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.analysis.pip import FitOptions, fit
from qcassay.analysis.pip.report import Summary
from qcassay.core.readers.training import DataConventions, read_training_data
from qcassay.workers.jobs import in_words


def run(options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]) -> Summary:
    progress("Reading the data")
    data = read_training_data(inputs["data"], DataConventions(**options["conventions"]), "the data")
    chosen = options["fit"]
    if "base" in inputs:
        chosen = chosen | {"base": str(inputs["base"])}
    if limit_mb := os.environ.get("QCASSAY_MEMORY_LIMIT_MB"):
        allowed_gb = float(limit_mb) / 1000
        chosen = chosen | {"memory_gb": min(allowed_gb, chosen["memory_gb"] or allowed_gb)}
    surface = fit(data, FitOptions(**chosen), in_words(progress))
    surface.save(output)
    return surface.summary
