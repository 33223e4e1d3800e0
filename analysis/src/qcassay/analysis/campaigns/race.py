"""A race on the service. Each round is a study for each number of tasks that some methods are to reach.

Those studies all start with the same tasks, so they reuse what earlier rounds computed, and a method's latest study
holds all that it has run.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from qcassay.analysis.campaigns.campaign import Campaign, CampaignResults, Step
from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.from_study import compare_study
from qcassay.analysis.selection.likelihood import Indices
from qcassay.analysis.selection.options import RaceOptions, check_raceable
from qcassay.analysis.selection.race.outcome import race_ranking, rankings_after, summary
from qcassay.analysis.selection.race.rounds import next_round
from qcassay.analysis.selection.race.standings import Standings
from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import CalculationError, ConflictError, InputError
from qcassay.core.limits import MAX_NAME_LENGTH, MAX_RACE_TASKS
from qcassay.core.ranking import Race, Ranking
from qcassay.core.results import Results
from qcassay.core.sampling import random_task_order
from qcassay.core.structure import Structure
from qcassay.core.study import Study
from qcassay.core.submission import Submission, submitted
from qcassay.methods import Method, MethodName

# An engine's estimate may be this many times too high, so a method that seems dearer may yet be the cheapest.
_DOUBT_OF_AN_ESTIMATE = 3
_MOST_FAILED_REFERENCES = 8


@dataclass(frozen=True)
class RaceState:
    """`race` is as of the last whole round, and `studies` has each method's study of that round or an earlier one.

    `next_studies` and `next_tasks` are the same for the methods of the round that is under way.
    """

    race: Race
    reference: str | None
    rounds: int = 0
    studies: dict[str, str] = field(default_factory=dict)
    next_studies: dict[str, str] = field(default_factory=dict)
    next_tasks: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class RaceRecord:
    """`study` has the tasks that may be drawn, in their order, and the structures as those first need them.

    The first n tasks need `structure_counts[n]` structures. `weights` are of all tasks. For each method and then the
    reference, `rough_seconds` has the engine's estimate for each structure, and `rough_totals` that for the whole.
    """

    study: Submission
    structure_counts: list[int]
    weights: list[float]
    rough_seconds: list[list[float]]
    rough_totals: list[float]


class RaceStatus(CampaignStatus[RaceOptions, RaceState]):
    pass


class RaceCampaign(Campaign[RaceOptions, RaceState]):
    kind = "race"
    status_type = RaceStatus

    def begin(self, study: Study) -> Step[RaceState]:
        check_raceable(self.options, self.options)
        methods = sorted((each for each in study.methods if each.name != study.reference), key=lambda each: each.name)
        if not study.tasks or not methods:
            raise InputError("a race needs tasks, and a method beside its reference")
        record = _record(study, methods, self.options.seed)
        none_yet = dict.fromkeys(record.study.methods, 0)
        race = Race(None, "running", self.options.margin, 0.0, 0.0, 0.0, len(study.tasks), none_yet, [])
        return replace(self._decide(RaceState(race, study.reference), _Progress(record, none_yet, None)), record=record)

    def step(self, state: RaceState, results: CampaignResults) -> Step[RaceState]:
        race = replace(state.race, tasks_run=state.race.tasks_run | state.next_tasks)
        state = RaceState(race, state.reference, state.rounds + 1, state.studies | state.next_studies)
        progress = _Progress.of(state, results)
        drawn = progress.comparison(self.options).reference
        if np.isnan(drawn).all() and len(drawn) >= min(_MOST_FAILED_REFERENCES, race.tasks):
            newest = state.studies[max(race.tasks_run, key=race.tasks_run.__getitem__)]
            raise CalculationError(
                f"the reference failed on all {len(drawn)} tasks so far; for the reasons: "
                f"qcassay studies calculations {newest} --failed"
            )
        return self._decide(state, progress)

    def _decide(self, state: RaceState, progress: "_Progress") -> Step[RaceState]:
        options, record, counts = self.options, progress.record, progress.counts
        methods, budget = record.study.methods, options.budget_cpu_seconds
        decision = next_round(progress.standings(options), options, options.want, budget, progress.spending)
        spent, whole = progress.spending(counts), float(progress.whole_seconds.sum())
        race = summary(methods, counts.tolist(), decision, options.margin, state.race.tasks, spent, whole)
        after = counts if decision.counts is None else decision.counts
        goals = {name: int(goal) for name, count, goal in zip(methods, counts, after, strict=True) if goal > count}
        ids = {name: self.id_for(f"round {state.rounds + 1} to {goal}") for name, goal in goals.items()}
        studies = {
            ids[name]: record.study.model_copy(
                update={
                    "name": f"{self.name[: MAX_NAME_LENGTH - 40]} (round {state.rounds + 1}, {goal} tasks)",
                    "methods": [other for other in goals if goals[other] == goal],
                    "structures": record.study.structures[: record.structure_counts[goal]],
                    "tasks": record.study.tasks[:goal],
                }
            )
            for name, goal in goals.items()
        }
        return Step(replace(state, race=race, next_studies=ids, next_tasks=goals), "calculations", studies=studies)


def ranking(state: RaceState, options: RaceOptions, results: CampaignResults) -> tuple[Ranking, Comparison]:
    """As of the last whole round, with the tasks that its advice rests on."""
    if not state.rounds:
        raise ConflictError("the race's first round has not finished")
    progress = _Progress.of(state, results)
    drawn = progress.comparison(options)
    return race_ranking(state.race, lambda count: drawn.take(np.arange(count)), progress.weights, options)


def history(state: RaceState, options: RaceOptions, results: CampaignResults) -> dict[int, Ranking]:
    """The ranking after 2, 4, 8… tasks, and after the last of each method."""
    if not state.rounds:
        return {}
    progress = _Progress.of(state, results)
    drawn, ends = progress.comparison(options), set(state.race.tasks_run.values()) - {0}
    counts = sorted(ends | {2**power for power in range(1, max(ends).bit_length())})
    return rankings_after(counts, state.race, lambda count: drawn.take(np.arange(count)), progress.weights, options)


def _record(study: Study, methods: list[Method], seed: int) -> RaceRecord:
    order = random_task_order([task.weight for task in study.tasks], seed).tolist()
    tasks = [study.tasks[place] for place in order]
    needed: dict[str, Structure] = {}
    structure_counts = [0]
    for task in tasks[:MAX_RACE_TASKS]:
        needed |= {name: study.structures[name] for name in task.terms}
        structure_counts.append(len(needed))
    reference = next((each for each in study.methods if each.name == study.reference), None)

    @cache
    def rough(symbols: tuple[str, ...], charge: int, multiplicity: int | None) -> list[float]:
        kind = Structure(symbols, (), charge, multiplicity)
        return [method.cost(kind).cpu_seconds if method else 0.0 for method in (*methods, reference)]

    def rough_table(structures: dict[str, Structure]) -> Floats:
        return np.transpose([rough(each.symbols, each.charge, each.multiplicity) for each in structures.values()])

    drawable = Submission(
        name=study.name,
        methods=[method.name for method in methods],
        reference=study.reference,
        gradients="gradient" in study.properties,
        dipoles="dipole" in study.properties,
        priority=study.priority,
        structures=submitted(needed),
        tasks=tasks[:MAX_RACE_TASKS],
    )
    totals = rough_table(study.structures).sum(axis=1).tolist()
    return RaceRecord(drawable, structure_counts, [task.weight for task in tasks], rough_table(needed).tolist(), totals)


@dataclass(frozen=True)
class _Progress:
    """`results` has a column for each method, and then for any reference. What was not run counts as failed."""

    record: RaceRecord
    tasks_run: dict[str, int]
    results: Results | None

    @classmethod
    def of(cls, state: RaceState, stored: CampaignResults) -> "_Progress":
        studies = {study_id: stored.study(study_id) for study_id in set(state.studies.values())}
        newest = max(studies.values(), key=lambda each: len(each.tasks.names))
        sources = {name: studies.get(state.studies.get(name, "")) for name in state.race.tasks_run}
        sources |= {state.reference: newest} if state.reference else {}
        return cls(stored.record(RaceRecord), state.race.tasks_run, _side_by_side(newest, sources))

    @cached_property
    def counts(self) -> Indices:
        return np.array([self.tasks_run[name] for name in self.record.study.methods])

    @cached_property
    def weights(self) -> Floats:
        return np.array(self.record.weights)

    def comparison(self, options: RaceOptions) -> Comparison:
        assert self.results
        return compare_study(self.results, options.model_copy(update={"methods": []}))

    def standings(self, options: RaceOptions) -> Standings:
        methods, doubt = self.record.study.methods, np.where(self.counts, 1, _DOUBT_OF_AN_ESTIMATE)
        drawn = self.comparison(options) if self.results else Comparison.of([], dict.fromkeys(methods, ()))
        *costs, reference_cost = self.whole_seconds / len(self.weights)
        return Standings.of(drawn, methods, options.tolerance, self.counts, self.weights, costs / doubt, reference_cost)

    def spending(self, counts: Indices) -> float:
        return float((self._measured + self._pace * (self._rough(counts) - self._rough(self.counts))).sum())

    @cached_property
    def whole_seconds(self) -> Floats:
        """For each method and the reference: what it took, and its estimate for the rest at the pace that it kept."""
        return self._measured + self._pace * np.maximum(self.record.rough_totals - self._rough(self.counts), 0)

    @cached_property
    def _measured(self) -> Floats:
        seconds = self.results.cpu_seconds.sum(axis=0) if self.results else []
        return np.pad(seconds, (0, len(self.counts) + 1 - len(seconds)))

    @cached_property
    def _pace(self) -> Floats:
        """Measured over estimated time, and 1 for a method that has not run."""
        rough = self._rough(self.counts)
        return np.divide(self._measured, rough, out=np.ones(len(rough)), where=rough > 0)

    def _rough(self, counts: Indices) -> Floats:
        ends = (self.record.structure_counts[count] for count in (*counts, counts.max()))
        return np.array([sum(seconds[:end]) for seconds, end in zip(self.record.rough_seconds, ends, strict=True)])


def _side_by_side(newest: Results, sources: dict[str, Results | None]) -> Results:
    """Each method's column from its own study, whose structures are the first of the newest study's."""

    def joined(table_of: Callable[[Results], NDArray | None], filler: float) -> NDArray:
        table = np.full((len(newest.structures.names), len(sources)), filler)
        for column, (name, source) in enumerate(sources.items()):
            if source and (values := table_of(source)) is not None:
                table[: len(values), column] = values[:, source.methods.index(name)]
        return table

    flags = {flag for source in sources.values() if source for flag in source.flag_values}
    return replace(
        newest,
        methods=tuple(sources),
        energies_hartree=joined(lambda each: each.energies_hartree, np.nan),
        cpu_seconds=joined(lambda each: each.cpu_seconds, 0.0),
        multiplicities=joined(lambda each: each.multiplicities, 0),
        failed=joined(lambda each: each.failed, True),
        flag_values={flag: joined(lambda each, flag=flag: each.flag_values.get(flag), np.nan) for flag in flags},  # type: ignore[misc]
        shifts_kcal_mol=np.array([MethodName.split(name).shift_kcal_mol for name in sources]),
    )
