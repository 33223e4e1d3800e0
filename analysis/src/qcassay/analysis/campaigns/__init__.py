"""Campaigns: work that takes several studies or jobs, each chosen from the results of those before.

A kind of campaign is one file here, with a subclass of `Campaign`, and one entry in `KINDS`.
"""

from qcassay.analysis.campaigns.campaign import Campaign
from qcassay.analysis.campaigns.loop import LoopCampaign
from qcassay.analysis.campaigns.plan import PlanCampaign
from qcassay.analysis.campaigns.quote import QuoteCampaign
from qcassay.analysis.campaigns.race import RaceCampaign
from qcassay.analysis.campaigns.relaxation import RelaxationCampaign

KINDS: dict[str, type[Campaign]] = {
    each.kind: each for each in (LoopCampaign, PlanCampaign, QuoteCampaign, RaceCampaign, RelaxationCampaign)
}
