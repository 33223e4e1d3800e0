"""A kind of campaign made for the tests, shaped like a race: rounds on growing samples, each with one method fewer."""

from dataclasses import dataclass, replace

from qcassay.analysis.campaigns import KINDS
from qcassay.analysis.campaigns.campaign import Campaign, JobOrder, Product, Step
from qcassay.analysis.service import campaign_driver
from qcassay.core.campaign import CampaignStatus
from qcassay.core.options import Options
from qcassay.core.queue import JobWork, Report
from qcassay.core.submission import Submission
from qcassay.store.documents import new_id
from tests.service.studies import offer, report, scan


@dataclass(frozen=True)
class Standing:
    methods: tuple[str, ...]
    studies: tuple[str, ...] = ()
    judging: str | None = None
    trophy: str | None = None


class Knockout(Campaign[Options, Standing]):
    kind = "knockout"
    status_type = CampaignStatus[Options, Standing]

    def begin(self, whole):
        return replace(self._heat(Standing(tuple(whole.methods)), whole), record=whole)

    def step(self, state, results):
        if state.judging:
            trophy = Product("table", results.job_file(state.judging), results.job_result(state.judging, int))
            trophy_id = self.id_for("trophy")
            return Step(replace(state, judging=None, trophy=trophy_id), products={trophy_id: trophy})
        assert results.study(state.studies[-1]).energies_hartree.shape == (2 * len(state.studies), len(state.methods))
        if len(state.methods) > 1:
            return self._heat(replace(state, methods=state.methods[:-1]), results.record(Submission))
        job_id = self.id_for("judging")
        return Step(replace(state, judging=job_id), "judging", jobs={job_id: JobOrder("judge", {}, {"notes": b"x"})})

    def _heat(self, state, whole):
        number = len(state.studies) + 1
        heat = whole.model_copy(update={"methods": list(state.methods), "structures": whole.structures[: 2 * number]})
        study_id = self.id_for(f"heat {number}")
        return Step(replace(state, studies=(*state.studies, study_id)), "racing", studies={study_id: heat})


KINDS[Knockout.kind] = Knockout


def start(store, methods=("gfn2", "gfn1"), **fields):
    whole = Submission(**scan(4, methods, **fields))
    campaign = Knockout(new_id(), whole.name, Options())
    return campaign_driver.start(store, campaign, campaign.begin(whole), whole)


def work(store, job_failure=None):
    """Do all that waits, as a worker would. Returns how many calculations and jobs that was."""
    count = 0
    while claim := store.queue.claim(offer()):
        if isinstance(claim.work, JobWork):
            store.queue.write_file(claim.work_id, b"verdict" + store.queue.read_file(claim.work.inputs["notes"]))
            done = Report(claim_id=claim.id, work_id=claim.work_id, result=7, failure=job_failure)
        else:
            done = report(claim)
        store.queue.finish(done)
        count += len(done.outcomes) or 1
    return count


def run(store):
    """From the request to the end, going on from wherever an earlier call stopped."""
    campaign_id = start(store).id
    while store.campaigns.unsettled():
        work(store)
        campaign_driver.advance_all(store)
    return store.campaigns.get(Knockout.kind, campaign_id).status


def advance(store):
    """For another process, which learns of this kind as it imports this function."""
    campaign_driver.advance_all(store)


def delete(store, campaign_id):
    campaign_driver.delete(store, Knockout.kind, campaign_id)
