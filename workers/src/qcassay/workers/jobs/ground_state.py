"""Diffusion Monte Carlo. The job's file holds a sample of the walkers as extended XYZ."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.analysis.pes.dmc.ground_state import GroundState, diffusion_monte_carlo
from qcassay.analysis.pes.requests import DmcRequest
from qcassay.analysis.pip import load
from qcassay.workers.jobs import in_words


def run(
    options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]
) -> GroundState:
    request = DmcRequest(**options["search"])
    molecule = request.on(load(inputs["surface"]))
    state = diffusion_monte_carlo(molecule, request, in_words(progress))
    output.write_text(molecule.as_xyz(state.walkers_angstrom), encoding="utf-8")
    return state
