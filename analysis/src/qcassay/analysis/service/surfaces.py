"""Surfaces in the store: fits queued from a file or a study, and uploads of finished ones."""

import io
import re
import tempfile
from pathlib import Path

import numpy as np
from pydantic_core import from_json

from qcassay.analysis import pip
from qcassay.analysis.pip import FitOptions
from qcassay.analysis.pip.options import NO_PRIOR
from qcassay.analysis.pip.report import Sample
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.readers.training import DataConventions, read_training_data, unpacked_bytes, write_training_data
from qcassay.core.status import Artifact
from qcassay.core.training import TrainingData
from qcassay.methods import parse_method
from qcassay.store import Store

KIND = "surface"

# Larger data are first read by a worker, where their time and memory hold up no request.
_READ_AT_ONCE_BYTES = 32 * 2**20


def fit_file(
    store: Store, name: str, file: str, content: bytes, options: FitOptions, conventions: DataConventions
) -> Artifact:
    with tempfile.TemporaryDirectory(prefix="qcassay-") as folder:
        path = Path(folder, "data")
        path.write_bytes(content)
        if unpacked_bytes(path) <= _READ_AT_ONCE_BYTES:
            read_training_data(path, conventions, "the data")
    return _submit(store, name, content, options, conventions=conventions, file=file)


def fit_study(store: Store, name: str | None, study_id: str, method: str, options: FitOptions) -> Artifact:
    status = store.studies.status(study_id)
    if status.state in ("waiting", "running"):
        raise ConflictError(f"study {study_id} is still {status.state}; fit it once it has finished")
    content = data_file(study_data(store, study_id, method), ".npz")
    return _submit(store, name or status.name, content, options, conventions={}, study=study_id, method=method)


def keep_surface(store: Store, name: str, content: bytes) -> Artifact:
    return store.artifacts.add(KIND, name, content, pip.load(io.BytesIO(content)).summary)


def surface_sample(store: Store, surface_id: str) -> Sample:
    return pip.load(io.BytesIO(store.artifacts.file(KIND, surface_id))).report.sample


def data_file(data: TrainingData, suffix: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="qcassay-") as folder:
        path = Path(folder, f"data{suffix}")
        write_training_data(data, path)
        return path.read_bytes()


def study_data(store: Store, study_id: str, method: str) -> TrainingData:
    """Every calculation of one method that gave an energy. Their structures must be one molecule, in one atom order."""
    methods, method = store.studies.results(study_id).methods, parse_method(method, store.engines.registry()).name
    if method not in methods:
        raise InputError(f"the study has no method {method!r}; it has {', '.join(methods)}")
    column, frames = methods.index(method), []
    molecules: dict[tuple[tuple[str, ...], int, int | None], str] = {}
    for name, structure, records in store.studies.records(study_id):
        if (record := records[column]) and (calculation := from_json(record))["energy_hartree"] is not None:
            molecules.setdefault((structure.symbols, structure.charge, structure.multiplicity), name)
            gradient = calculation.get("gradient_hartree_per_angstrom") or np.full((len(structure.symbols), 3), np.nan)
            dipole = calculation.get("dipole_debye") or np.full(3, np.nan)
            frames.append((structure.xyz, calculation["energy_hartree"], gradient, dipole))
    if not frames:
        raise ConflictError(f"study {study_id} has no energy from {method}")
    if len(molecules) > 1:
        first, second, *_ = molecules.values()
        raise InputError(
            f"a surface is for one molecule, but {first!r} and {second!r} differ in their atoms, their order, "
            "their charge or their multiplicity"
        )
    symbols, charge, multiplicity = next(iter(molecules))
    coordinates, energies, gradients, dipoles = map(np.array, zip(*frames, strict=True))
    known_dipoles = None if np.isnan(dipoles).all() else dipoles
    return TrainingData(symbols, coordinates, energies, gradients, charge, multiplicity, dipoles_debye=known_dipoles)


def prior_name(store: Store, prior: str) -> str:
    return prior if prior == NO_PRIOR else parse_method(prior, store.engines.registry()).name


def _submit(store: Store, name: str, content: bytes, fit: FitOptions, **more: object) -> Artifact:
    """A request names its base as a method, so never as a file on a worker. A stored surface goes with the job."""
    inputs, names = {"data": content}, {"prior": prior_name(store, fit.prior)}
    if fit.base:
        names["base"] = parse_method(fit.base, store.engines.registry()).name
        if stored := re.fullmatch("pip:([0-9a-f]+)", names["base"]):
            inputs["base"] = store.artifacts.file(KIND, stored[1])
    return store.jobs.submit(KIND, name, {"fit": fit.model_copy(update=names), **more}, inputs)
