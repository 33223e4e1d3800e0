"""Geometries as a study for the workers, and a reference method's answer along a scan."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from qcassay.analysis.pes.scans import Reference, Scan
from qcassay.analysis.potential import Potential
from qcassay.analysis.potential.distances import Floats
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.submission import Submission, SubmittedStructure
from qcassay.core.units import CM1_PER_HARTREE
from qcassay.core.validation import validated


def study_of(name: str, method: str, like: Structure, geometries: Floats, gradients: bool) -> Submission:
    """Each structure is named by its place among the geometries, from 0, and has the atoms and state of `like`.

    Labels with gradients get dipoles too, which cost next to nothing beside them.
    """
    structures = [
        SubmittedStructure(like.symbols, as_vectors(xyz.round(8)), str(number), like.charge, like.multiplicity)
        for number, xyz in enumerate(geometries)
    ]
    fields = {"name": name[:MAX_NAME_LENGTH], "methods": [method], "structures": structures}
    return validated(Submission, fields | {"gradients": gradients, "dipoles": gradients})


def reference_study(potential: Potential, scan: Scan, method: str) -> Submission:
    like = Structure(scan.symbols, (), potential.charge, potential.multiplicity)
    return study_of(f"Scan of {scan.name} in {like.formula}", method, like, scan.coordinates_angstrom, gradients=False)


def with_reference(scan: Scan, method: str, study_id: str, energies_hartree: Iterable[float | None]) -> Scan:
    """None or NaN stands for an energy that has failed or is to come. The curves meet where the surface is lowest."""
    energies = np.array(list(energies_hartree), float)
    shared = np.where(np.isnan(energies) | scan.in_hole, np.inf, scan.energies_cm1).argmin()
    heights = (energies - energies[shared]) * CM1_PER_HARTREE + scan.energies_cm1[shared]
    return replace(scan, reference=Reference(method, study_id, energies, heights))
