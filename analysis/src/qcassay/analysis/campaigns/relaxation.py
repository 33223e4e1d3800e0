"""A relaxation: a study's structures, optimised on the workers. It gives the study that can then be run or raced."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import TypeAdapter

from qcassay.analysis.campaigns.campaign import Campaign, CampaignResults, JobOrder, Product, Step
from qcassay.analysis.relaxation.descent import Relaxed
from qcassay.analysis.relaxation.sifting import relaxed_study
from qcassay.core.campaign import CampaignStatus
from qcassay.core.jsonable import to_json
from qcassay.core.options import Options
from qcassay.core.structure import Structure
from qcassay.core.submission import Submission
from qcassay.methods import Method

RELAXED_STUDY = "relaxed_study"

_USUAL_STEPS = 30
# What the optimiser itself takes for a step.
_STEP_SECONDS = 0.02
_JOB_SECONDS = 10
_MOST_JOBS = 1000


@dataclass(frozen=True)
class RelaxationState:
    """`study` is the id of the relaxed study, once it is there, and `notes` say what it leaves out."""

    method: str
    structures: int
    jobs: int
    study: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Record:
    study: Submission
    structures: dict[str, Structure]


class RelaxationStatus(CampaignStatus[Options, RelaxationState]):
    pass


class RelaxationCampaign(Campaign[Options, RelaxationState]):
    kind = "relaxation"
    status_type = RelaxationStatus

    def begin(
        self, study: Submission, structures: dict[str, Structure], method: Method, files: Mapping[str, bytes]
    ) -> Step[RelaxationState]:
        """`structures` are the study's own, checked. `files` are the method's, by id."""
        seconds = sum(_USUAL_STEPS * (method.cost(each).cpu_seconds + _STEP_SECONDS) for each in structures.values())
        count = min(math.ceil(seconds / _JOB_SECONDS), len(structures), _MOST_JOBS)
        named = list(structures.items())
        jobs = {
            self.id_for(f"job {number}"): JobOrder(
                "relaxation", {"method": method.name}, {"structures": to_json(dict(named[number::count])), **files}
            )
            for number in range(count)
        }
        state = RelaxationState(method.name, len(structures), count)
        return Step(state, "relaxing", jobs=jobs, record=_Record(study, structures))

    def step(self, state: RelaxationState, results: CampaignResults) -> Step[RelaxationState]:
        record, ends = results.record(_Record), dict[str, Relaxed]()
        for number in range(state.jobs):
            ends |= TypeAdapter(dict[str, Relaxed]).validate_json(results.job_file(self.id_for(f"job {number}")))
        study, notes = relaxed_study(record.study, record.structures, ends)
        product = Product(
            RELAXED_STUDY,
            study.model_dump_json(exclude_defaults=True).encode(),
            {"structures": len(study.structures), "tasks": len(study.tasks)},
        )
        study_id = self.id_for("study")
        return Step(
            RelaxationState(state.method, state.structures, state.jobs, study_id, notes), products={study_id: product}
        )
