"""The learning loop: a study labels geometries, a job fits them and chooses more, and so on by turns."""

import io
from dataclasses import dataclass, replace
from typing import Any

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
    finished surface.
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
            return self._label(state, pes.first_geometries(labels.structures.coordinates_angstrom, self.options))
        return self._fit(state, results)

    def _label(self, state: LoopState, geometries: Floats) -> Step[LoopState]:
        like = self.options.structure.checked()
        like = replace(like, multiplicity=state.multiplicity or like.multiplicity)
        label = f"Labels {len(state.studies)}"
        study = pes.study_of(f"{label} of {self.name}", self.options.method, like, geometries, gradients=True)
        study_id = self.id_for(label)
        state = replace(state, studies=(*state.studies, study_id), labelled=state.labelled + len(geometries))
        return Step(state, "labelling", studies={study_id: study}, kept_jobs=[state.fitted] if state.fitted else [])

    def _fit(self, state: LoopState, results: CampaignResults) -> Step[LoopState]:
        parts = [results.training_data(study_id, self.options.method) for study_id in state.studies]
        inputs: dict[str, bytes | TrainingData] = {"data": _joined(parts)}
        if state.fitted:
            inputs["surface"] = results.job_file(state.fitted)
        order = RoundOrder(
            learning=LearningOptions(**self.options.model_dump(include=set(LearningOptions.model_fields))),
            labelled=state.labelled,
            new_frames=len(parts[-1]),
            before=state.rounds[-1] if state.rounds else None,
        )
        job_id = self.id_for(f"round {len(state.rounds) + 1}")
        jobs = {job_id: JobOrder("learning_round", order, inputs)}
        return Step(replace(state, fitting=job_id, fitted=None), "fitting", jobs=jobs)

    def _after_round(self, state: LoopState, job_id: str, results: CampaignResults) -> Step[LoopState]:
        outcome = results.job_result(job_id, RoundResult)
        state = replace(state, rounds=(*state.rounds, outcome.round), fitting=None, fitted=None)
        if not outcome.round.ended:
            return self._label(replace(state, fitted=job_id), np.array(outcome.geometries))
        surface_id, content = self.id_for("surface"), results.job_file(job_id)
        surface = Product("surface", content, pip.load(io.BytesIO(content)).summary)
        return Step(replace(state, surface=surface_id), products={surface_id: surface})


def _joined(parts: list[TrainingData]) -> TrainingData:
    arrays = "coordinates_angstrom", "energies_hartree", "gradients_hartree_per_angstrom"
    joined: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
    return replace(parts[-1], **joined)
