"""Races and relaxations in the store: how each begins, and a race's ranking."""

from dataclasses import replace

from qcassay.analysis.campaigns import race
from qcassay.analysis.campaigns.relaxation import RelaxationCampaign
from qcassay.analysis.figures.race import RaceView, describe_race
from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.options import RaceOptions
from qcassay.analysis.service.campaign_driver import StoredResults, start, typed_status
from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import InputError
from qcassay.core.options import Options
from qcassay.core.ranking import Ranking
from qcassay.core.study import Study
from qcassay.core.submission import Submission
from qcassay.methods import parse_method
from qcassay.methods.ladder import DEFAULT_BUDGET_CPU_SECONDS
from qcassay.methods.names import split_names
from qcassay.store import Store
from qcassay.store.documents import new_id

# A race's ladder is chosen so that the budget pays for so many tasks, which settles most races.
_USUAL_TASKS = 40


def start_race(store: Store, submission: Submission, options: RaceOptions) -> CampaignStatus:
    usual = DEFAULT_BUDGET_CPU_SECONDS if submission.leaves_a_choice else None
    budget = options.budget_cpu_seconds or submission.budget_cpu_seconds or usual
    tasks = submission.clusters.task_count if submission.clusters else len(submission.tasks)
    for_all = budget and budget * max(tasks / _USUAL_TASKS, 1)
    study = _among(store.studies.build(submission.model_copy(update={"budget_cpu_seconds": for_all})), options, store)
    campaign = race.RaceCampaign(new_id(), study.name, options.model_copy(update={"budget_cpu_seconds": budget}))
    # With their keys, so that a race of an engine's older revision is not taken up.
    keys = [method.key(study.properties) for method in study.methods]
    request = [each.model_dump(exclude_defaults=True) for each in (submission, options)]
    return start(store, campaign, campaign.begin(study), (request, keys))


def race_ranking(store: Store, race_id: str) -> tuple[Ranking, Comparison]:
    return race.ranking(*_stored_race(store, race_id), StoredResults(store, race_id))


def race_view(store: Store, race_id: str) -> RaceView:
    state, options = _stored_race(store, race_id)
    return describe_race(state.race, race.history(state, options, StoredResults(store, race_id)), options.want)


def start_relaxation(store: Store, submission: Submission) -> CampaignStatus:
    """The study is checked whole first, with the relaxing method among its own."""
    if not submission.optimise or submission.clusters:
        raise InputError("a relaxation needs structures, and the method to relax them with as optimise")
    store.studies.build(submission.as_it_stands())
    alone = {"methods": [submission.optimise], "reference": None, "tasks": []}
    relaxing = store.studies.build(submission.as_it_stands().model_copy(update=alone))
    (method,) = relaxing.methods
    if "gradient" not in method.properties:
        raise InputError(f"{method.name} has no gradient, so it cannot relax a structure")
    if ghostly := [name for name, each in relaxing.structures.items() if 0 in each.numbers]:
        raise InputError(f"structure {ghostly[0]!r} has ghost atoms, and cannot be relaxed")
    files = {file_id: store.artifacts.file(kind, file_id) for file_id, kind in method.files.items()}
    campaign = RelaxationCampaign(new_id(), submission.name, Options())
    request = submission.model_dump(exclude_defaults=True), method.key()
    return start(store, campaign, campaign.begin(submission, relaxing.structures, method, files), request)


def _stored_race(store: Store, race_id: str) -> tuple[race.RaceState, RaceOptions]:
    status = typed_status(store.campaigns.get(race.RaceCampaign.kind, race_id))
    state = status.result
    if status.state == "failed":
        state = replace(state, race=replace(state.race, state="stopped"))
    return state, status.options


def _among(study: Study, options: RaceOptions, store: Store) -> Study:
    """With only the methods that the options name, if they name any."""
    registry, names = store.engines.registry(), [method.name for method in study.methods]
    asked = {parse_method(name, registry).name for name in split_names(options.methods)}
    if unknown := sorted(asked.difference(names)):
        raise InputError(f"this study does not rank {unknown[0]!r}; it has {', '.join(names)}")
    kept = (asked or set(names)) | {study.reference}
    return replace(study, methods=tuple(method for method in study.methods if method.name in kept))
