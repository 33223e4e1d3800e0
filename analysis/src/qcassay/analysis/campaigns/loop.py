"""The learning loop: a study labels geometries, a job fits them and chooses more, and so on by turns."""

import io
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from qcassay.analysis import pes, pip
from qcassay.analysis.campaigns.campaign import Campaign, CampaignResults, JobOrder, Product, Step
from qcassay.analysis.pes.options import LearningOptions
from qcassay.analysis.pes.requests import LoopRequest
from qcassay.analysis.pes.rounds import Round, RoundOrder, RoundResult
from qcassay.analysis.potential.distances import Floats
from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import CalculationError
from qcassay.core.training import TrainingData


@dataclass(frozen=True)
class LoopState:
    """The first of the `studies` labels only the structure, and each later one the geometries of a round.

    `fitting` is the job of the round under way, `fitted` that of the round before, and `surface` the id of the
    latest round's surface, which is stored at once, so that a loop that stops leaves it.
    """

    studies: tuple[str, ...] = ()
    labelled: int = 0
    multiplicity: int | None = None
    rounds: tuple[Round, ...] = ()
    fitting: str | None = None
    fitted: str | None = None
    surface: str | None = None


class LoopStatus(CampaignStatus[LoopRequest, LoopState]):
    pass


class LoopCampaign(Campaign[LoopRequest, LoopState]):
    kind = "loop"
    status_type = LoopStatus

    def begin(self) -> Step[LoopState]:
        return self._label(LoopState(), self.options.structure.checked().xyz[None])

    def resume(self, earlier: LoopState, results: CampaignResults) -> Step[LoopState]:
        """From the last round of a loop that differed only in its budget or its target."""
        assert earlier.surface
        last = earlier.rounds[-1]
        state = LoopState(
            studies=earlier.studies[: len(earlier.rounds) + 1],
            labelled=last.labelled,
            multiplicity=earlier.multiplicity,
            rounds=earlier.rounds[:-1],
            surface=earlier.surface,
        )
        return self._order(state, self._labels(state, results), 0, last, results.job_file(earlier.surface))

    def step(self, state: LoopState, results: CampaignResults) -> Step[LoopState]:
        if state.fitting:
            return self._after_round(state, state.fitting, results)
        study_id = state.studies[-1]
        labels = results.study(study_id)
        if labels.failed.all():
            reason = results.first_failure(study_id)
            raise CalculationError(f"{self.options.method} labelled no geometry of study {study_id}: {reason}")
        if len(state.studies) == 1:
            # One surface is one electronic state: that of the structure's ground state, unless another was given.
            state = replace(state, multiplicity=labels.multiplicities.item() or None)
        return self._fit(state, results)

    def _label(self, state: LoopState, geometries: Floats) -> Step[LoopState]:
        like = self.options.structure.checked()
        like = replace(like, multiplicity=state.multiplicity or like.multiplicity)
        label = f"Labels {len(state.studies)}"
        study = pes.study_of(f"{label} of {self.name}", self.options.method, like, geometries, gradients=True)
        study_id = self.id_for(label)
        state = replace(state, studies=(*state.studies, study_id), labelled=state.labelled + len(geometries))
        return Step(state, "labelling", studies={study_id: study}, kept_jobs=[state.fitted] if state.fitted else [])

    def _labels(self, state: LoopState, results: CampaignResults) -> list[TrainingData]:
        return [results.training_data(study_id, self.options.method) for study_id in state.studies]

    def _fit(self, state: LoopState, results: CampaignResults) -> Step[LoopState]:
        parts, before = self._labels(state, results), state.rounds[-1] if state.rounds else None
        return self._order(
            state, parts, len(parts[-1]), before, results.job_file(state.fitted) if state.fitted else None
        )

    def _order(
        self, state: LoopState, parts: list[TrainingData], new_frames: int, before: Round | None, surface: bytes | None
    ) -> Step[LoopState]:
        data = reduce(TrainingData.joined, parts)
        inputs: dict[str, bytes | TrainingData] = {"data": replace(data, multiplicity=state.multiplicity)}
        if surface:
            inputs["surface"] = surface
        learning = LearningOptions(**self.options.model_dump(include=set(LearningOptions.model_fields)))
        order = RoundOrder(learning=learning, labelled=state.labelled, new_frames=new_frames, before=before)
        job_id = self.id_for(f"round {len(state.studies) - 1}")
        jobs = {job_id: JobOrder("learning_round", order, inputs)}
        return Step(
            replace(state, fitting=job_id, fitted=None), "fitting" if state.labelled > 1 else "exploring", jobs=jobs
        )

    def _after_round(self, state: LoopState, job_id: str, results: CampaignResults) -> Step[LoopState]:
        outcome, state = results.job_result(job_id, RoundResult), replace(state, fitting=None)
        if not outcome.round:
            return self._label(state, np.array(outcome.geometries))
        surface_id, content = self.id_for(f"surface {state.labelled}"), results.job_file(job_id)
        products = {surface_id: Product("surface", content, pip.load(io.BytesIO(content)).summary)}
        state = replace(state, rounds=(*state.rounds, outcome.round), surface=surface_id)
        if outcome.round.ended:
            return Step(state, products=products)
        return replace(self._label(replace(state, fitted=job_id), np.array(outcome.geometries)), products=products)
