"""What a ranking holds. Values without a unit in their name are in the ranking's `unit`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from pydantic import TypeAdapter

from qcassay.core.csv_export import to_csv
from qcassay.core.jsonable import to_plain
from qcassay.core.tabular import Tabular


@dataclass(frozen=True)
class GroupScore:
    """`mu` is the mean of reference − prediction, so it is what to add to a prediction."""

    mu: float
    sigma: float
    tasks: int
    d_hat: float
    penalty: float


@dataclass(frozen=True)
class Outlier:
    """`row` counts from 0 among the tasks of the study or table, and `score` is the task's part of D̂ + Δ."""

    task: str
    row: int
    group: str
    residual: float
    score: float


@dataclass(frozen=True)
class GroupCount:
    tasks: int
    observed_success: float


@dataclass(frozen=True)
class MethodChance:
    """`chance` is how often the method, run exactly as named, will succeed on a fresh task; its interval is of 95%.

    A plain count would need `independent_tasks` for as narrow an interval. `observed_success` is the count itself, with
    failures as misses. Nine fresh tasks in ten are within `tolerance_90`, which needs nine tasks and few failures.
    For a fitted correction, all of these come from tasks that were held out of its fit.
    """

    method: str
    chance: float
    chance_interval: tuple[float, float]
    independent_tasks: float
    observed_success: float
    tolerance_90: float | None
    mae: float
    cpu_seconds: float | None


@dataclass(frozen=True)
class ShiftedMethod(MethodChance):
    """The method `base`, with `shift` added to every task's value."""

    base: str
    shift: float


@dataclass(frozen=True)
class MethodScore(MethodChance):
    """A method's chance, and the paper's measure of it: `score` is `d_hat` + `penalty`, and lower is better.

    `success_probability` is exp(−score/m). It includes a random draw and each group's μ, so it is no chance.
    `correction` describes a fitted pair potential, and one that does not help on held-out tasks is not `advisable`.
    """

    tied_with: list[str]
    success_by_group: dict[str, GroupCount]
    correction: str | None
    advisable: bool
    d_hat: float
    penalty: float
    score: float
    success_probability: float
    success_interval: tuple[float, float]
    rmsd: float
    median_spearman: float | None
    ordered_pairs: float | None
    false_negatives: float | None
    failures: int
    flagged_tasks: int
    error_model: str
    error_model_scores: dict[str, float]
    tic: float
    aic: float
    groups: dict[str, GroupScore]
    outliers: list[Outlier]


@dataclass(frozen=True)
class WhatIf:
    """Each method's chance, and the paper's measure, with another ε or on fewer tasks. Each has the best first."""

    epsilon: float
    tasks: int
    chance: dict[str, float]
    success_probability: dict[str, float]


@dataclass(frozen=True)
class Driver:
    """A group or task, and how much of the best method's lead over the second it gives; negative if it takes.

    The lead is in what the methods are ranked by.
    """

    name: str
    lead: float


@dataclass(frozen=True)
class Plan:
    """The share of tasks for each method, and the chance that a task succeeds with the method that it gets.

    `score` is the paper's by Eq. 20, and `budget_scores` by Eq. 21 with `gamma` per CPU second. A plan that release 0.1
    stored has no chance.
    """

    budget_cpu_seconds: float
    tasks: int
    shares: dict[str, float]
    cpu_seconds: float
    score: float
    success_probability: float
    gamma: float
    budget_scores: dict[str, float]
    recommendation: str
    chance: float | None = None
    chance_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Want:
    """Whether a method reaches the wanted `chance`, by the whole of its interval. `method` is the cheapest that does.

    `candidate` may yet prove to, and to be cheaper. About `more_tasks` would settle that; None if it is too close.
    """

    chance: float
    verdict: Literal["reached", "unreached", "unsettled"]
    method: str | None
    candidate: str | None
    more_tasks: int | None


@dataclass(frozen=True)
class Race:
    """Each method ran the first `tasks_run` of the study's `tasks`, in a random order. Those `running` need more.

    A race is `settled` once its answer is known: that no method beats the `winner` by more than
    the `margin`, or that the winner is the cheapest to reach a wanted chance, if any does. It is `spent` if its budget
    ended it, and `stopped` if it was cancelled or failed. Costs are in CPU seconds, or in values for a table with no
    costs. `cost_share` is `cost` over `whole_cost`, which for a study that was never run whole is an estimate.
    """

    winner: str | None
    state: Literal["running", "settled", "spent", "stopped"]
    margin: float
    cost_share: float
    cost: float
    whole_cost: float
    tasks: int
    tasks_run: dict[str, int]
    running: list[str]


@dataclass(frozen=True, eq=False)
class Ranking(Tabular, Mapping[str, Any]):
    """`methods` is sorted best first, by `rank_by`, and `hull` cheapest first. `baselines` run no calculation.

    `recommended` is None if no method will do, and `cautions` are reasons to doubt the whole answer. `shifted` are the
    methods that a constant shift improves. The chances rest on `tasks`, and `cpu_seconds` pays for `costed_tasks`.
    The paper's measure rests on `scored_tasks`, whose weights add up to `effective_tasks` (Eq. 24). `settings` has the
    options that were not left at their defaults.

    As a mapping it is its own JSON: `ranking["methods"]` holds dictionaries, and `dict(ranking)` can be dumped.
    """

    recommendation: str
    recommended: str | None
    cautions: list[str]
    tasks: int
    methods: list[MethodScore]
    shifted: list[ShiftedMethod]
    baselines: list[MethodScore]
    costed_tasks: int
    scored_tasks: int
    effective_tasks: float
    unit: str
    epsilon: float
    criterion: str
    rank_by: Literal["chance", "score"]
    hull: list[str]
    epsilon_sweep: list[WhatIf]
    without_flagged: WhatIf | None
    driving_groups: list[Driver]
    driving_tasks: list[Driver]
    dropped: dict[str, int]
    notes: list[str]
    score_notes: list[str]
    want: Want | None = None
    plan: Plan | None = None
    race: Race | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def rows(self) -> list[MethodChance]:
        """All that has a chance, in the order of a table."""
        return [*self.methods, *self.shifted, *self.baselines]

    def row(self, method: str) -> MethodChance:
        return {entry.method: entry for entry in self.rows}[method]

    def tasks_run(self, entry: MethodChance) -> int | None:
        """In a race, the tasks that a method's own row rests on."""
        return self.race.tasks_run.get(entry.method) if self.race else None

    def cost_of_a_task(self, entry: MethodChance) -> float | None:
        """In CPU seconds."""
        return None if entry.cpu_seconds is None else entry.cpu_seconds / self.costed_tasks

    def written_settings(self) -> str:
        """All that it takes to get this ranking again from the same data, as `name=value; …`."""
        budget = (
            {"budget_cpu_seconds": self.plan.budget_cpu_seconds, "budget_tasks": self.plan.tasks} if self.plan else {}
        )
        settings = {"epsilon": self.epsilon, "unit": self.unit, "criterion": self.criterion} | self.settings | budget
        return "; ".join(f"{name}={_written(value)}" for name, value in settings.items())

    def columns(self) -> dict[str, list[Any]]:
        return ranking_columns(self)

    def caption(self) -> str:
        return " ".join([self.recommendation, *self.cautions])

    def __getitem__(self, name: str) -> Any:
        if name not in list(self):
            raise KeyError(name)
        return to_plain(getattr(self, name))

    def __iter__(self) -> Iterator[str]:
        return (each.name for each in fields(self))

    def __len__(self) -> int:
        return len(fields(self))


def _written(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower().removesuffix(".0") if isinstance(value, bool | float) else str(value)


def ranking_columns(ranking: Ranking) -> dict[str, list[Any]]:
    """The ranking as a table of its `rows`. A shifted method has None where only the paper's measure has a value."""
    rows = ranking.rows

    def columns(*names: str) -> dict[str, list[Any]]:
        return {name: [getattr(entry, name, None) for entry in rows] for name in names}

    scores = [entry if isinstance(entry, MethodScore) else None for entry in rows]
    return {
        **columns("method", "chance"),
        "chance_low": [entry.chance_interval[0] for entry in rows],
        "chance_high": [entry.chance_interval[1] for entry in rows],
        **columns("observed_success", "tolerance_90", "mae", "rmsd", "cpu_seconds", "failures", "flagged_tasks"),
        "recommended": [entry.method == ranking.recommended for entry in rows],
        "on_hull": [entry.method in ranking.hull for entry in rows],
        "tied_with": ["; ".join(entry.tied_with) if entry else "" for entry in scores],
        **columns("median_spearman", "ordered_pairs", "false_negatives"),
        **columns("d_hat", "penalty", "score", "success_probability"),
        "success_low": [entry and entry.success_interval[0] for entry in scores],
        "success_high": [entry and entry.success_interval[1] for entry in scores],
        **columns("error_model"),
        "unit": [ranking.unit] * len(rows),
        **({"tasks_run": list(map(ranking.tasks_run, rows))} if ranking.race else {}),
    }


def ranking_csv(ranking: Ranking) -> bytes:
    columns = ranking_columns(ranking) | {"settings": [ranking.written_settings()] * len(ranking.rows)}
    return to_csv(list(columns), zip(*columns.values(), strict=True))


def as_ranking(value: object) -> Ranking:
    """A ranking from its JSON, as the REST API gives it."""
    return TypeAdapter(Ranking).validate_python(value)
