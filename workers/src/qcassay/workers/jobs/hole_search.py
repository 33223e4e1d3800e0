"""Searches a surface for holes. The job's file holds them as extended XYZ."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.analysis.pes.holes import HoleReport, find_holes
from qcassay.analysis.pes.requests import HolesRequest
from qcassay.analysis.pip import load
from qcassay.workers.jobs import in_words


def run(
    options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]
) -> HoleReport:
    request = HolesRequest(**options["search"])
    molecule = request.on(load(inputs["surface"]))
    report = find_holes(molecule, request, in_words(progress))
    output.write_text(molecule.as_xyz([hole.coordinates_angstrom for hole in report.holes]), encoding="utf-8")
    return report
