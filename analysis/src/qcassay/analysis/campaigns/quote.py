"""A quote: a study's CPU time, from a pilot whose calculations the whole study will reuse."""

from collections import Counter
from dataclasses import dataclass, replace

from qcassay.analysis.campaigns.campaign import Campaign, CampaignResults, Step
from qcassay.analysis.selection.costs import Kind, Quote, choose_pilot, kind_of, quote
from qcassay.core.campaign import CampaignStatus
from qcassay.core.options import Options
from qcassay.core.study import Study

# The record: how many structures of each kind the whole study has.
_Census = list[tuple[Kind, int]]


@dataclass(frozen=True)
class QuoteState:
    pilot_study: str


class QuoteStatus(CampaignStatus[Options, QuoteState]):
    pass


class QuoteCampaign(Campaign[Options, QuoteState]):
    kind = "quote"
    status_type = QuoteStatus

    def begin(self, study: Study) -> Step[QuoteState]:
        names, structures = list(study.structures), list(study.structures.values())
        chosen = choose_pilot(structures, [method.name for method in study.methods])
        sample = {names[place]: structures[place] for place in chosen}
        pilot = replace(study, name=f"{study.name} (pilot)", structures=sample, tasks=[])
        pilot_id = self.id_for("pilot")
        census: _Census = list(Counter(map(kind_of, structures)).items())
        return Step(QuoteState(pilot_id), studies={pilot_id: pilot}, record=census)

    def step(self, state: QuoteState, results: CampaignResults) -> Step[QuoteState]:
        return Step(state)


def estimate(state: QuoteState, results: CampaignResults) -> Quote:
    """Once the pilot has finished."""
    return quote(results.study(state.pilot_study), Counter(dict(results.record(_Census))))
