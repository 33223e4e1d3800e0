"""Drives every campaign: waits for its work, takes its next step, and stores what that step makes.

All that a campaign knows is in the store, so any server goes on with it after any interruption. Three things keep a
step from making anything twice. It is taken under a lock. What it makes has ids that follow from the campaign's, so
a second attempt finds the first's work. And it is recorded only if the campaign has not changed meanwhile.
"""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import from_json

from qcassay.analysis.campaigns import KINDS
from qcassay.analysis.campaigns.campaign import Campaign, Step
from qcassay.analysis.service.calculations import study_results
from qcassay.analysis.service.surfaces import data_file, study_data
from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import CalculationError, ConflictError, InputError, NotFoundError, UnavailableError
from qcassay.core.jsonable import to_json
from qcassay.core.results import Results
from qcassay.core.status import CANCELLED, Artifact
from qcassay.core.study import Study
from qcassay.core.training import TrainingData
from qcassay.store import DatabaseError, Store, owners
from qcassay.store.campaigns import StoredCampaign, Work

log = logging.getLogger(__name__)

T = TypeVar("T")

# These say nothing about the campaign, so its step is simply tried again.
_PASSING_FAULTS = (DatabaseError, UnavailableError, OSError)


def start(store: Store, campaign: Campaign, first_step: Step, request: object) -> CampaignStatus:
    """An equal `request` takes up its earlier campaign, unless that has failed or lost what it gave."""
    key = hashlib.sha256(to_json(request)).hexdigest()
    # First without the lock, which a backup or a killed server may keep for a while.
    if earlier := _to_take_up(store, campaign.kind, key):
        return earlier
    with store.locks.hold(key):
        if earlier := _to_take_up(store, campaign.kind, key):
            return earlier
        stored = store.campaigns.create(campaign.id, campaign.kind, campaign.name, campaign.options, key)
        try:
            _store_step(store, stored, first_step)
        finally:
            _clear_leftovers(store, campaign.id)
    return typed_status(store.campaigns.get(campaign.kind, campaign.id))


def delete(store: Store, kind: str, campaign_id: str) -> None:
    """Stops its work. Its studies and its products stay."""
    stored = store.campaigns.own(kind, campaign_id)
    store.campaigns.hide(campaign_id)
    with store.locks.hold(stored.key):
        _clear_leftovers(store, campaign_id)


def cancel(store: Store, kind: str, campaign_id: str) -> None:
    """It fails with that reason, unless it has ended, and keeps its result so far."""
    with store.locks.hold(store.campaigns.own(kind, campaign_id).key):
        if (stored := store.campaigns.get(kind, campaign_id)).is_running:
            store.campaigns.record_failure(stored, CANCELLED)
        _clear_leftovers(store, campaign_id)


def set_private(store: Store, kind: str, campaign_id: str, private: bool) -> None:
    """Between two steps, so that nothing that it makes is missed."""
    with store.locks.hold(store.campaigns.own(kind, campaign_id).key):
        store.campaigns.set_private(kind, campaign_id, private)


def advance_all(store: Store) -> None:
    """Takes the next step of every campaign whose work has ended. It waits for nothing."""
    for stored in store.campaigns.unsettled():
        try:
            with owners.acting_as(owners.Actor(stored.status.owner)):
                _advance(store, stored)
        except (DatabaseError, UnavailableError):
            raise
        except Exception:
            # One campaign must not hold up the others.
            log.exception("A step of %s %s will be tried again", stored.status.kind, stored.status.id)


def typed_status(stored: StoredCampaign) -> CampaignStatus:
    return KINDS[stored.status.kind].status_type.model_validate(dict(stored.status))


@dataclass(frozen=True)
class StoredResults:
    """Implements `CampaignResults`."""

    store: Store
    campaign_id: str

    def study(self, study_id: str) -> Results:
        return study_results(self.store, study_id)

    def training_data(self, study_id: str, method: str) -> TrainingData:
        return study_data(self.store, study_id, method)

    def first_failure(self, study_id: str) -> str | None:
        for row, column in np.argwhere(self.study(study_id).failed)[:1].tolist():
            _, _, records = next(self.store.studies.records(study_id, [row]))
            return from_json(records[column] or b"")["failure"]
        return None

    def job_result(self, job_id: str, result_type: type[T]) -> T:
        return TypeAdapter(result_type).validate_python(_job(self.store, job_id).result)

    def job_file(self, job_id: str) -> bytes:
        return self.store.files.read(job_id)

    def record(self, record_type: type[T]) -> T:
        return TypeAdapter(record_type).validate_json(self.store.files.read(self.campaign_id))


def _advance(store: Store, seen: StoredCampaign) -> None:
    # A fault in the work is met again, and recorded, under the lock.
    with suppress(InputError, CalculationError):
        if seen.is_running and (message := _progress(store, seen.work)):
            store.campaigns.record_progress(seen, message)
            return
    with store.locks.try_hold(seen.key) as is_held:
        if is_held and (stored := store.campaigns.find(seen.status.id)):
            if stored.is_running:
                owners.actor().keeps_private = stored.status.private
                _take_step(store, stored)
            _clear_leftovers(store, stored.status.id)


def _progress(store: Store, work: Work) -> str | None:
    """A message while any of the work is unfinished, and an error if some of it never will finish."""
    studies = [store.studies.status(study_id) for study_id in work.studies]
    jobs = [_job(store, job_id) for job_id in work.jobs]
    for study in studies:
        if study.state == "cancelled":
            raise ConflictError(f"its study {study.id} was cancelled; the same request starts it again")
        if study.stuck:
            raise CalculationError(study.obstacle)
    for job in jobs:
        if job.state == "failed":
            raise CalculationError(f"{work.activity} failed: {job.failure}")
    states = {study.state for study in studies} | {job.state for job in jobs}
    if states <= {"finished"}:
        return None
    ended = sum(study.counts.done + study.counts.failed for study in studies)
    count = f" {ended:,} of {sum(study.counts.total for study in studies):,}" if studies else ""
    has_workers = any(study.workers for study in studies) or any(store.jobs.with_workers(job).workers for job in jobs)
    waiting = "waiting for a free worker" if has_workers else "waiting for a worker; none is connected"
    delay = next((study.obstacle for study in studies if study.obstacle), waiting)
    return f"{work.activity}{count}{'' if 'running' in states else f', {delay}'}"


def _take_step(store: Store, stored: StoredCampaign) -> None:
    try:
        if _progress(store, stored.work) is None:
            status = typed_status(stored)
            campaign = KINDS[status.kind](status.id, status.name, status.options)
            _store_step(store, stored, campaign.step(status.result, StoredResults(store, status.id)))
    except _PASSING_FAULTS:
        raise
    except (InputError, CalculationError) as error:
        store.campaigns.record_failure(stored, str(error))
    except Exception as error:
        # Tried again, it would fail again, while its user waited for ever.
        log.exception("A step of %s %s failed", stored.status.kind, stored.status.id)
        store.campaigns.record_failure(stored, f"the server met an unexpected {type(error).__name__}; see its log")


def _store_step(store: Store, before: StoredCampaign, step: Step) -> None:
    campaign_id, name = before.status.id, before.status.name
    if step.record is not None:
        store.files.write(campaign_id, to_json(step.record))
    for study_id, study in step.studies.items():
        store.studies.submit_once(
            study if isinstance(study, Study) else store.studies.build(study), study_id, campaign_id
        )
    for job_id, job in step.jobs.items():
        files = {key: each if isinstance(each, bytes) else data_file(each, ".npz") for key, each in job.inputs.items()}
        store.jobs.submit(job.kind, name, job.options, files, job_id=job_id, campaign=campaign_id)
    for product_id, product in step.products.items():
        store.artifacts.add(product.kind, name, product.content, product.result, artifact_id=product_id)
    work = Work(
        activity=step.activity,
        studies=list(step.studies),
        jobs=list(step.jobs),
        kept_jobs=step.kept_jobs,
        products=list(step.products),
    )
    store.campaigns.record_step(before, step.state, work)


def _clear_leftovers(store: Store, campaign_id: str) -> None:
    """Under the campaign's lock. Deletes the jobs that it no longer needs and, if it has ended, stops all its work."""
    if not (stored := store.campaigns.find(campaign_id)):
        return
    needed: Sequence[str] = [*stored.work.jobs, *stored.work.kept_jobs] if stored.is_running else []
    for job_id, kind in store.campaigns.jobs_of(campaign_id).items():
        if job_id not in needed:
            with suppress(NotFoundError):
                store.artifacts.delete(kind, job_id)
    store.artifacts.purge_deleted()
    if stored.is_running:
        return
    store.studies.purge_interrupted(campaign_id)
    # One that never got past its first step was refused, or never acknowledged, so it leaves nothing.
    stop = store.studies.cancel if stored.revision else store.studies.delete
    for study_id in store.campaigns.studies_of(campaign_id):
        with suppress(NotFoundError):
            stop(study_id)
    if not stored.live:
        store.files.delete(campaign_id)
    store.campaigns.settle(stored)


def _to_take_up(store: Store, kind: str, key: str) -> CampaignStatus | None:
    # Read first, since looking at the earlier campaign's work may set it.
    wants_privacy = owners.actor().keeps_private
    for earlier in store.campaigns.latest(kind, limit=1, key=key):
        if (earlier.status.private or not wants_privacy) and _is_sound(store, earlier):
            return typed_status(earlier)
    return None


def _is_sound(store: Store, earlier: StoredCampaign) -> bool:
    if earlier.is_running:
        with suppress(InputError, CalculationError):
            _progress(store, earlier.work)
            return True
    if earlier.status.state != "finished":
        return False
    if earlier.work.products:
        return all(map(store.artifacts.find, earlier.work.products))
    return len(store.campaigns.studies_of(earlier.status.id)) == earlier.studies_made


def _job(store: Store, job_id: str) -> Artifact:
    if job := store.artifacts.find(job_id):
        return job
    raise NotFoundError(f"its job {job_id} is gone; the same request starts it again")
