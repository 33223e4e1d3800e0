"""A budget's plan at work: new tasks, each run by the method that a ranked study favours for the money."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from qcassay.analysis.campaigns.campaign import Campaign, CampaignResults, Step
from qcassay.analysis.selection.comparison import bound_sign
from qcassay.analysis.selection.division import divide_study
from qcassay.analysis.selection.options import PlanOptions
from qcassay.core.campaign import CampaignStatus
from qcassay.core.ranking import Plan, Ranking
from qcassay.core.results import Results
from qcassay.core.study import Study
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree


@dataclass(frozen=True)
class PlanState:
    """`studies` has, for each method of the plan, the id of the study that runs its tasks."""

    plan: Plan
    studies: dict[str, str]


@dataclass(frozen=True)
class PlanRecord:
    """The tasks' names as they were submitted, (μ, σ) for each method and group, and each method's tolerance.

    All are in kcal/mol.
    """

    tasks: list[str]
    error_models: dict[str, dict[str, tuple[float, float]]]
    tolerances_90: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Prediction:
    """The plan's chance is of `energy_kcal_mol`, which is within `tolerance_90_kcal_mol` nine times in ten.

    `corrected_kcal_mol` and `sigma_kcal_mol` are the paper's error model of the task's group, if that was ranked: the
    energy plus μ, and σ. No chance rests on them.

    The energies are None while a calculation is to come, or if one has `failed`.
    """

    task: str
    group: str
    method: str
    energy_kcal_mol: float | None
    corrected_kcal_mol: float | None
    sigma_kcal_mol: float | None
    failed: bool
    flags: list[str]
    tolerance_90_kcal_mol: float | None


class PlanStatus(CampaignStatus[PlanOptions, PlanState]):
    pass


class PlanCampaign(Campaign[PlanOptions, PlanState]):
    kind = "plan"
    status_type = PlanStatus

    def begin(self, new: Study, known: Results, ranking: Ranking) -> Step[PlanState]:
        """The methods of `new` are those to choose from, and its reference is not run. `ranking` is that of `known`."""
        plan, parts = divide_study(new, known, ranking, self.options.budget_cpu_seconds)
        by_method = {part.methods[0].name: replace(part, reference=None) for part in parts}
        study_ids = {method: self.id_for(method) for method in by_method}
        scale = KCAL_MOL_PER_HARTREE / per_hartree(self.options.unit)
        error_models = {
            entry.method: {name: (scale * group.mu, scale * group.sigma) for name, group in entry.groups.items()}
            for entry in ranking.methods
            if entry.method in by_method and self.options.criterion == "error"
        }
        tolerances = {name: scale * size for name in by_method if (size := ranking.row(name).tolerance_90) is not None}
        return Step(
            PlanState(plan, study_ids),
            studies={study_ids[method]: part for method, part in by_method.items()},
            record=PlanRecord([task.name for task in new.tasks], error_models, tolerances),
        )

    def step(self, state: PlanState, results: CampaignResults) -> Step[PlanState]:
        return Step(state)


def predictions(state: PlanState, so_far: CampaignResults) -> list[Prediction]:
    """One for each task, in the order in which they were submitted."""
    record, found = so_far.record(PlanRecord), {}
    for method, study_id in state.studies.items():
        results, models = so_far.study(study_id), record.error_models.get(method, {})
        # Beside other groups, `all` is merely the tasks that named none, and says nothing about a new group.
        for_other_groups = models["all"] if models.keys() == {"all"} else (math.nan, math.nan)
        tasks, uses = results.tasks, abs(results.tasks.coefficients)
        failed = uses @ results.failed[:, 0] > 0
        flagged = {name: uses @ ~np.isnan(values[:, 0]) > 0 for name, values in results.flag_values.items()}
        columns = (tasks.names, tasks.groups, tasks.bounds, results.task_energies_kcal_mol()[:, 0])
        for row, (name, group, bound, energy) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            mu, sigma = models.get(group, for_other_groups)
            corrected = 0.0 if (energy + mu) * bound_sign(bound) < 0 else energy + mu
            flags = [flag for flag, raised in flagged.items() if raised[row]]
            found[name] = Prediction(
                task=name,
                group=group,
                method=method,
                energy_kcal_mol=_known(energy),
                corrected_kcal_mol=_known(corrected),
                sigma_kcal_mol=_known(sigma),
                failed=bool(failed[row]),
                flags=flags,
                tolerance_90_kcal_mol=record.tolerances_90.get(method),
            )
    return [found[name] for name in record.tasks]


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value
