"""Psi4 with its own defaults, run directly and not through our adapter."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from qcassay.core.structure import Structure

_SCRIPT = """
import json, time
for geometry, method, options in json.load(open("jobs.json")):
    psi4.core.clean(); psi4.core.clean_options()
    psi4.set_options(options)
    start = time.process_time()
    try:
        energy = psi4.energy(method, molecule=psi4.geometry(geometry))
    except psi4.PsiException:
        energy = None
    with open("results.jsonl", "a") as results:
        print(json.dumps([energy, time.process_time() - start]), file=results)
"""


class Psi4Result(NamedTuple):
    energy_hartree: float | None
    cpu_seconds: float


def has_psi4() -> bool:
    return shutil.which("psi4") is not None


def run_psi4(jobs: Sequence[tuple[Structure, str]], **options: object) -> list[Psi4Result]:
    """In one process, so that no result's time includes Psi4's start. A job that crashes it has no energy."""
    listed = []
    for structure, method in jobs:
        multiplicity = structure.multiplicity or 1
        atoms = (f"{s} {x} {y} {z}" for s, (x, y, z) in zip(structure.symbols, structure.xyz, strict=True))
        own = {"reference": "uhf" if multiplicity > 1 else "rhf", "freeze_core": True}
        listed.append(("\n".join([f"{structure.charge} {multiplicity}", *atoms]), method, own | options))
    found: list[Psi4Result] = []
    while len(found) < len(listed):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "jobs.json").write_text(json.dumps(listed[len(found) :]))
            Path(folder, "input.dat").write_text(_SCRIPT)
            (results := Path(folder, "results.jsonl")).touch()
            subprocess.run(["psi4", "--nthread=1", "--memory=4GB", "--scratch", folder], cwd=folder, check=False)
            found += [Psi4Result(*json.loads(line)) for line in results.read_text().splitlines()]
        if len(found) < len(listed):
            found.append(Psi4Result(None, float("nan")))
    return found
