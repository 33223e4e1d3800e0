"""Loops, quotes and plans in the store: how each begins, and what can be asked of it."""

from contextlib import suppress

from qcassay.analysis.campaigns import plan, quote
from qcassay.analysis.campaigns.loop import LoopCampaign, LoopState
from qcassay.analysis.pes.requests import LoopRequest
from qcassay.analysis.selection.costs import Quote
from qcassay.analysis.selection.options import PlanOptions, StudyQuery
from qcassay.analysis.selection.shifts import named_shift
from qcassay.analysis.service.calculations import study_results
from qcassay.analysis.service.campaign_driver import StoredResults, start, typed_status
from qcassay.analysis.service.rankings import study_ranking
from qcassay.analysis.service.surfaces import prior_name
from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import ConflictError, NotFoundError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.options import Options
from qcassay.core.submission import Submission
from qcassay.methods import parse_method
from qcassay.store import Store
from qcassay.store.documents import new_id


def start_loop(store: Store, request: LoopRequest) -> CampaignStatus:
    method = parse_method(request.method, store.engines.registry()).name
    request = request.model_copy(update={"method": method, "prior": prior_name(store, request.prior)})
    name = request.name or f"{request.structure.checked().formula} with {request.method}"[:MAX_NAME_LENGTH]
    campaign = LoopCampaign(new_id(), name, request)
    earlier = _furthest_like(store, request)
    first_step = campaign.resume(earlier, StoredResults(store, campaign.id)) if earlier else campaign.begin()
    # Without the defaults, so that a request stays the same when a release adds an option.
    return start(store, campaign, first_step, request.model_dump(exclude_defaults=True))


def _furthest_like(store: Store, request: LoopRequest) -> LoopState | None:
    """Of the loops that differ only in where they stop, the one with the most labels that has lost none of them."""
    free = {"budget", "target_cm1", "name"}
    loops = map(typed_status, store.campaigns.latest(LoopCampaign.kind))
    like = [loop.result for loop in loops if loop.options.model_dump(exclude=free) == request.model_dump(exclude=free)]
    for state in sorted((state for state in like if state.surface), key=lambda state: -state.rounds[-1].labelled):
        with suppress(NotFoundError):
            store.artifacts.get("surface", state.surface)
            for study_id in state.studies[: len(state.rounds) + 1]:
                store.studies.status(study_id)
            return state
    return None


def start_quote(store: Store, submission: Submission) -> CampaignStatus:
    campaign = quote.QuoteCampaign(new_id(), submission.name, Options())
    return start(store, campaign, campaign.begin(store.studies.build(submission)), submission)


def start_plan(store: Store, study_id: str, submission: Submission, options: PlanOptions) -> CampaignStatus:
    # With a reference, which is not run, the tasks need no values.
    ranked = store.studies.status(study_id)
    methods = submission.methods or [name for name in ranked.methods if name != ranked.reference] or ranked.methods
    new = store.studies.build(submission.model_copy(update={"methods": methods, "reference": methods[0]}))
    query = StudyQuery(**options.model_dump(exclude={"budget_cpu_seconds"}))
    names = [method.name for method in new.methods]
    if any(named_shift(name) is not None for name in names):
        # A shifted method is ranked only where it is named.
        query = query.model_copy(update={"methods": names})
    ranking = study_ranking(store, study_id, query)
    campaign = plan.PlanCampaign(new_id(), submission.name, options)
    first_step = campaign.begin(new, study_results(store, study_id), ranking)
    # The same request may give another plan once the ranked study has more results.
    return start(store, campaign, first_step, (submission, options, first_step.state.plan, first_step.record))


def estimate(store: Store, quote_id: str) -> Quote:
    state: quote.QuoteState = typed_status(store.campaigns.get(quote.QuoteCampaign.kind, quote_id)).result
    if (pilot := store.studies.status(state.pilot_study)).state != "finished":
        raise ConflictError(f"the pilot, study {pilot.id}, is {pilot.state}")
    return quote.estimate(state, StoredResults(store, quote_id))


def predictions(store: Store, plan_id: str) -> list[plan.Prediction]:
    state = typed_status(store.campaigns.get(plan.PlanCampaign.kind, plan_id)).result
    return plan.predictions(state, StoredResults(store, plan_id))
