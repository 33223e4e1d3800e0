"""Acting on costs: a study's quote from a pilot, and a budget's plan run on new tasks."""

import hashlib
import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import from_json

from qcassay.analysis.selection.comparison import bound_sign
from qcassay.analysis.selection.costs import Kind, Quote, choose_pilot, kind_of, quote
from qcassay.analysis.selection.division import divide_study
from qcassay.analysis.selection.options import Positive, StudyOptions, StudyQuery
from qcassay.analysis.service.calculations import study_results
from qcassay.analysis.service.rankings import study_ranking
from qcassay.core.errors import ConflictError
from qcassay.core.jsonable import to_json
from qcassay.core.status import Artifact
from qcassay.core.study import Study
from qcassay.core.submission import Submission, build_study
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree
from qcassay.store import Store

PLAN = "plan"
QUOTE = "quote"

_CENSUS = TypeAdapter(list[tuple[Kind, int]])


class PlanQuery(StudyOptions):
    budget_cpu_seconds: Positive


@dataclass(frozen=True)
class Prediction:
    """`corrected_kcal_mol` adds the μ of the task's group, and `sigma_kcal_mol` is its σ, if that group was ranked.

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


def start_quote(store: Store, submission: Submission) -> Artifact:
    """The pilot is a study of its own, whose calculations the whole study will reuse."""
    study = build_study(submission)
    names, structures = list(study.structures), list(study.structures.values())
    chosen = {names[i]: structures[i] for i in choose_pilot(structures, [method.name for method in study.methods])}
    pilot = _submit(store, replace(study, name=f"{study.name} (pilot)", structures=chosen, tasks=[]))
    census = list(Counter(map(kind_of, structures)).items())
    return store.artifacts.add(QUOTE, study.name, to_json(census), {"pilot_study": pilot})


def estimate(store: Store, quote_id: str) -> Quote:
    pilot = store.artifacts.get(QUOTE, quote_id).result["pilot_study"]
    if (state := store.studies.status(pilot).state) != "finished":
        raise ConflictError(f"the pilot, study {pilot}, is {state}")
    census = Counter(dict(_CENSUS.validate_json(store.artifacts.file(QUOTE, quote_id))))
    return quote(store.studies.results(pilot), census)


def run_plan(store: Store, study_id: str, submission: Submission, query: PlanQuery) -> Artifact:
    """The submission's methods are those to choose from. Its reference is not run, and its tasks need no values."""
    ranking = study_ranking(store, study_id, StudyQuery(**query.model_dump(exclude={"budget_cpu_seconds"})))
    new = build_study(submission.model_copy(update={"reference": submission.methods[0]}))
    plan, parts = divide_study(new, study_results(store, study_id), ranking, query.budget_cpu_seconds)
    studies = {part.methods[0].name: _submit(store, replace(part, reference=None)) for part in parts}
    scale = KCAL_MOL_PER_HARTREE / per_hartree(query.unit)
    error_models = {
        entry.method: {name: (scale * group.mu, scale * group.sigma) for name, group in entry.groups.items()}
        for entry in ranking.methods
        if entry.method in studies and query.criterion == "error"
    }
    record = {"tasks": [task.name for task in new.tasks], "error_models": error_models}
    return store.artifacts.add(PLAN, new.name, to_json(record), {"plan": plan, "studies": studies}, query)


def predictions(store: Store, plan_id: str) -> list[Prediction]:
    """One for each task, in the order in which they were submitted."""
    record = from_json(store.artifacts.file(PLAN, plan_id))
    found = {}
    for method, study_id in store.artifacts.get(PLAN, plan_id).result["studies"].items():
        results, models = study_results(store, study_id), record["error_models"].get(method, {})
        # Beside other groups, `all` is merely the tasks that named none, and says nothing about a new group.
        for_other_groups = models["all"] if models.keys() == {"all"} else (math.nan, math.nan)
        tasks, uses = results.tasks, abs(results.tasks.coefficients)
        failed = uses @ results.failed[:, 0] > 0
        flagged = {name: uses @ ~np.isnan(values[:, 0]) > 0 for name, values in results.flag_values.items()}
        columns = (tasks.names, tasks.groups, tasks.bounds, results.task_energies_kcal_mol()[:, 0])
        for row, (name, group, bound, energy) in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
            mu, sigma = models.get(group, for_other_groups)
            corrected = 0.0 if (energy + mu) * bound_sign(bound) < 0 else energy + mu
            energy, corrected, sigma = (None if math.isnan(value) else value for value in (energy, corrected, sigma))
            flags = [flag for flag, raised in flagged.items() if raised[row]]
            found[name] = Prediction(name, group, method, energy, corrected, sigma, bool(failed[row]), flags)
    return [found[name] for name in record["tasks"]]


def _submit(store: Store, study: Study) -> str:
    """The same request again takes up the study that it made before."""
    return store.studies.submit(study, hashlib.sha256(to_json(study)).hexdigest()).id
