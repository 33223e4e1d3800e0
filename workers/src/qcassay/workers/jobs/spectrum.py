"""A spectrum with dynamics. The job's file holds its curves as CSV."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.analysis import pes
from qcassay.analysis.pes.requests import DynamicSpectrumRequest
from qcassay.analysis.pip import load
from qcassay.workers.jobs import in_words


def run(options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]) -> object:
    request = DynamicSpectrumRequest(**options["search"])
    result = pes.spectrum(request.on(load(inputs["surface"])), request, in_words(progress))
    output.write_bytes(result.curves_csv())
    return vars(result) | {"figures": [pes.spectrum_figure(result, request.measured)]}
