"""Pair potentials in the store: fitted to a study by a job, or uploaded."""

from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.pairs.potential import parse_pair_potential
from qcassay.analysis.pairs.report import PairFit, as_pair_fit
from qcassay.analysis.pairs.tasks import PairTasks
from qcassay.analysis.service.calculations import study_results
from qcassay.core.errors import ConflictError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.status import Artifact
from qcassay.store import Store

PAIR_POTENTIAL = "pair_potential"


def submit_fit(store: Store, study_id: str, options: PairOptions) -> Artifact:
    store.studies.require_steerable(study_id)
    tasks = PairTasks.of(study_results(store, study_id), options)
    name = f"{options.method} on {store.studies.status(study_id).name}"[:MAX_NAME_LENGTH]
    return store.jobs.submit(PAIR_POTENTIAL, name, options, {"tasks.npz": tasks.to_bytes()}, study=study_id)


def keep_pair_potential(store: Store, content: bytes) -> Artifact:
    potential = parse_pair_potential(content, "the file")
    return store.artifacts.add(PAIR_POTENTIAL, "uploaded", potential.to_bytes(), options={"method": potential.method})


def fits_of_study(store: Store, study_id: str) -> tuple[str, ...]:
    """The ids of its finished fits, oldest first."""
    return tuple(job.id for job in reversed(store.artifacts.part_of(study_id)) if job.state == "finished")


def load_fit(store: Store, fit_id: str) -> PairFit:
    if not (result := store.artifacts.get(PAIR_POTENTIAL, fit_id).result):
        raise ConflictError(f"the pair potential {fit_id} was uploaded, or its fit has not finished")
    return as_pair_fit(result)
