"""Moves learning loops on: a study labels geometries, a job fits them and chooses more, and so on by turns.

All that a loop knows is in the store, so it goes on after any interruption.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel, Field
from pydantic_core import from_json

from qcassay.analysis import pes
from qcassay.analysis.pes.options import LearningOptions
from qcassay.analysis.pes.requests import LoopRequest
from qcassay.analysis.potential.distances import Floats
from qcassay.analysis.service import surfaces
from qcassay.core.errors import CalculationError, ConflictError, InputError, NotFoundError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.status import Artifact
from qcassay.core.submission import build_study
from qcassay.methods import parse_method
from qcassay.store import Store

_ROUND = "learning_round"


class LoopState(BaseModel):
    """A loop's `result`, while it runs and after."""

    studies: list[str] = Field([], description="Those that label geometries. The first has only the structure.")
    labelled: int = 0
    multiplicity: int | None = None
    rounds: list[dict[str, Any]] = Field([], description="The fields of `pes.learning.Round`.")
    fitting: str | None = Field(None, description="The job of the round that is under way.")
    fitted: str | None = Field(None, description="The job of the round before.")
    surface: str | None = Field(None, description="The id of the finished surface.")


def start_loop(store: Store, request: LoopRequest) -> Artifact:
    """The very same request takes up its earlier loop, unless that has failed or lost its surface."""
    request = request.model_copy(update={"method": parse_method(request.method).name})
    if (earlier := store.loops.earlier(request)) and earlier.state != "failed":
        with suppress(NotFoundError):
            if earlier.state == "finished":
                store.artifacts.get(surfaces.KIND, earlier.result["surface"])
            return earlier
    structure, state = request.structure.checked(), LoopState()
    name = request.name or f"{structure.formula} with {request.method}"[:MAX_NAME_LENGTH]
    _label(store, name, request, state, structure.xyz[None], None)
    return store.loops.create(name, request, state)


def delete_loop(store: Store, loop_id: str) -> None:
    """Stops its work. Its studies and its finished surface stay."""
    state = LoopState(**store.loops.get(loop_id).result)
    store.loops.delete(loop_id)
    with suppress(NotFoundError):
        store.studies.cancel(state.studies[-1])
    _forget(store, state.fitting, state.fitted)


def advance_loops(store: Store) -> None:
    """Takes the next step of every loop whose study or job has ended. It waits for nothing."""
    for loop in store.loops.running():
        request, state = LoopRequest(**loop.options), LoopState(**loop.result)
        jobs = state.fitting, state.fitted
        try:
            message = (_after_round if state.fitting else _after_labels)(store, loop, request, state)
        except (InputError, CalculationError) as error:
            store.loops.update(loop.id, state, "failed", failure=str(error))
            _forget(store, *jobs)
        else:
            store.loops.update(loop.id, state, "finished" if state.surface else "running", message)
            _forget(store, *(job for job in jobs if job not in (state.fitting, state.fitted)))


def _after_labels(store: Store, loop: Artifact, request: LoopRequest, state: LoopState) -> str:
    study = store.studies.status(state.studies[-1])
    if study.state == "cancelled":
        raise ConflictError(f"its study {study.id} was cancelled; the same request starts it again")
    if study.state != "finished":
        waiting = ", waiting for a worker" if study.state == "waiting" else ""
        return f"labelling {study.counts.done + study.counts.failed} of {study.counts.total}{waiting}"
    if not study.counts.done or len(state.studies) == 1:
        _, structure, (record,) = next(store.studies.records(study.id, [0]))
        calculation = from_json(record or b"")
        if not study.counts.done:
            raise CalculationError(
                f"{request.method} labelled no geometry of study {study.id}: {calculation['failure']}"
            )
        # One surface is one electronic state: that of the structure's ground state, unless another was given.
        state.multiplicity = calculation["multiplicity"]
        _label(store, loop.name, request, state, pes.first_geometries(structure.xyz, request), loop.id)
        return "labelling"

    parts = [surfaces.study_data(store, study_id, request.method) for study_id in state.studies]
    arrays = "coordinates_angstrom", "energies_hartree", "gradients_hartree_per_angstrom"
    joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
    inputs = {"data": surfaces.data_file(replace(parts[-1], **joined), ".npz")}
    if state.fitted:
        inputs["surface"] = store.artifacts.file(_ROUND, state.fitted)
    options = {
        "learning": request.model_dump(include=set(LearningOptions.model_fields)),
        "labelled": state.labelled,
        "new_frames": len(parts[-1]),
        "before": state.rounds[-1] if state.rounds else None,
    }
    state.fitting = store.jobs.submit(_ROUND, loop.name, options, inputs).id
    return "fitting"


def _after_round(store: Store, loop: Artifact, request: LoopRequest, state: LoopState) -> str:
    job = store.artifacts.get(_ROUND, str(state.fitting))
    if job.state == "failed":
        raise CalculationError(f"round {len(state.rounds) + 1} failed: {job.failure}")
    if job.state != "finished":
        return "fitting" if job.state == "running" else "fitting, waiting for a worker"
    state.rounds.append(job.result["round"])
    if state.rounds[-1]["ended"]:
        state.surface = surfaces.keep_surface(store, loop.name, store.artifacts.file(_ROUND, job.id)).id
        state.fitting = state.fitted = None
        return ""
    state.fitting, state.fitted = None, job.id
    _label(store, loop.name, request, state, np.array(job.result["geometries"]), loop.id)
    return "labelling"


def _label(store: Store, name: str, request: LoopRequest, state: LoopState, xyz: Floats, loop_id: str | None) -> None:
    like = request.structure.checked()
    like = replace(like, multiplicity=state.multiplicity or like.multiplicity)
    study = build_study(
        pes.study_of(f"Labels {len(state.studies)} of {name}", request.method, like, xyz, gradients=True)
    )
    # The key keeps a step that is taken again, after a crash, from making a second study.
    state.studies.append(store.studies.submit(study, loop_id and f"{loop_id}-{len(state.studies)}").id)
    state.labelled += len(xyz)


def _forget(store: Store, *job_ids: str | None) -> None:
    for job_id in filter(None, job_ids):
        with suppress(NotFoundError):
            store.artifacts.delete(_ROUND, job_id)
