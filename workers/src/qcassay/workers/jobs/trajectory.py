"""Molecular dynamics. The job's file holds the trajectories one after another, as extended XYZ."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.analysis.pes.md.files import molecular_dynamics, trajectory_files
from qcassay.analysis.pes.md.report import MdReport
from qcassay.analysis.pes.requests import MdRequest
from qcassay.analysis.pip import load
from qcassay.workers.jobs import in_words


def run(options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]) -> MdReport:
    request = MdRequest(**options["search"])
    with tempfile.TemporaryDirectory(dir=output.parent) as folder, output.open("wb") as joined:
        frames = Path(folder, "frames.xyz")
        report = molecular_dynamics(request.on(load(inputs["surface"])), request, frames, in_words(progress))
        for path in trajectory_files(frames, request.trajectories):
            with path.open("rb") as part:
                shutil.copyfileobj(part, joined)
    return report
