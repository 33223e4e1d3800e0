"""A stored surface's scan as the dashboard shows it. Nothing here starts a calculation."""

import numpy as np
from pydantic import Field

from qcassay.analysis import pes
from qcassay.analysis.figures.failures import cause_of
from qcassay.analysis.figures.scan import ScanView, describe_scan
from qcassay.analysis.pes.dvr import scan_for_levels
from qcassay.analysis.pes.requests import LevelsRequest
from qcassay.analysis.service.calculations import CalculationFilter, select_calculations, study_results
from qcassay.analysis.service.pes import placed
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.task import Name
from qcassay.store import Store

# A relaxed scan ends a little differently on another machine.
_SAME_GEOMETRY_ANGSTROM = 1e-3


class ScanChoice(LevelsRequest):
    levels: bool = Field(False, description="Also solve for the vibrational levels along the scan.")
    study: Name | None = Field(None, description="The study that `reference-scan` started for this same scan.")


def scan_view(store: Store, surface_id: str, choice: ScanChoice) -> ScanView:
    scan, levels = scan_for_levels(placed(store, surface_id, choice), choice), None
    cautions: tuple[str, ...] = ()
    if choice.study:
        scan, cautions = _compared(store, scan, choice.study), _failures(store, choice.study)
    try:
        levels = pes.levels(scan, choice.count) if choice.levels else None
    except (InputError, CalculationError) as error:
        cautions += (f"There are no levels to show: {error}.",)
    return describe_scan(scan, levels, cautions)


def _compared(store: Store, scan: "pes.Scan", study_id: str) -> "pes.Scan":
    results = study_results(store, study_id)
    theirs, ours = results.structures.coordinates_angstrom, scan.coordinates_angstrom.reshape(-1, 3)
    if theirs.shape != ours.shape or not np.allclose(theirs, ours, rtol=0, atol=_SAME_GEOMETRY_ANGSTROM):
        raise InputError(f"study {study_id} is of other geometries than this scan")
    return pes.with_reference(scan, results.methods[0], study_id, results.energies_hartree[:, 0])


def _failures(store: Store, study_id: str) -> tuple[str, ...]:
    results = study_results(store, study_id)
    return tuple(
        f"{first['method']} failed at {results.failed.sum()} of the {len(results.failed)} points. "
        f"The first said: {first['failure'].rstrip('.')}. {cause_of(first['failure']).advice}"
        for first in select_calculations(store, study_id, CalculationFilter(failed=True, limit=1))
    )
