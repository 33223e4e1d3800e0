"""What a ranking holds. Values without a unit in their name are in the ranking's `unit`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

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
class MethodScore:
    """`score` is `d_hat` + `penalty`. `observed_success` is the share of tasks that succeeded with no correction."""

    method: str
    d_hat: float
    penalty: float
    score: float
    success_probability: float
    success_interval: tuple[float, float]
    tied_with: list[str]
    observed_success: float
    mae: float
    rmsd: float
    median_spearman: float | None
    ordered_pairs: float | None
    false_negatives: float | None
    failures: int
    flagged_tasks: int
    cpu_seconds: float | None
    error_model: str
    error_model_scores: dict[str, float]
    tic: float
    aic: float
    groups: dict[str, GroupScore]
    outliers: list[Outlier]


@dataclass(frozen=True)
class WhatIf:
    """The success probabilities, best first, with another ε or on fewer tasks."""

    epsilon: float
    tasks: int
    success_probability: dict[str, float]


@dataclass(frozen=True)
class Driver:
    """A group or task, and how much of the best method's lead over the second it gives; negative if it takes."""

    name: str
    lead: float


@dataclass(frozen=True)
class Plan:
    """The share of tasks for each method. `budget_scores` are those of Eq. 21, with `gamma` per CPU second."""

    budget_cpu_seconds: float
    tasks: int
    shares: dict[str, float]
    cpu_seconds: float
    score: float
    success_probability: float
    gamma: float
    budget_scores: dict[str, float]
    recommendation: str


@dataclass(frozen=True, eq=False)
class Ranking(Tabular, Mapping[str, Any]):
    """`methods` is sorted best first, and `hull` cheapest first. `baselines` run no calculation.

    `tasks` were scored, and `costed_tasks` are those that `cpu_seconds` pays for: the two differ where a task is
    a pair or a hit. `effective_tasks` is m′ of Eq. 24.

    As a mapping it is its own JSON: `ranking["methods"]` holds dictionaries, and `dict(ranking)` can be dumped.
    """

    tasks: int
    methods: list[MethodScore]
    baselines: list[MethodScore]
    recommendation: str
    effective_tasks: float
    costed_tasks: int
    unit: str
    epsilon: float
    criterion: str
    hull: list[str]
    epsilon_sweep: list[WhatIf]
    without_flagged: WhatIf | None
    driving_groups: list[Driver]
    driving_tasks: list[Driver]
    dropped: dict[str, int]
    notes: list[str]
    plan: Plan | None = None

    def columns(self) -> dict[str, list[Any]]:
        return ranking_columns(self)

    def caption(self) -> str:
        return self.recommendation

    def __getitem__(self, name: str) -> Any:
        if name not in list(self):
            raise KeyError(name)
        return to_plain(getattr(self, name))

    def __iter__(self) -> Iterator[str]:
        return (each.name for each in fields(self))

    def __len__(self) -> int:
        return len(fields(self))


_CSV_FIELDS = (
    *("method", "success_probability", "d_hat", "penalty", "score", "observed_success", "mae", "rmsd"),
    *("median_spearman", "ordered_pairs", "false_negatives", "failures", "flagged_tasks", "cpu_seconds", "error_model"),
)


def ranking_columns(ranking: Ranking) -> dict[str, list[Any]]:
    """The ranking as a table, with a row for each method and then for each baseline."""
    entries = ranking.methods + ranking.baselines
    return {name: [getattr(entry, name) for entry in entries] for name in _CSV_FIELDS} | {
        "success_low": [entry.success_interval[0] for entry in entries],
        "success_high": [entry.success_interval[1] for entry in entries],
        "on_hull": [entry.method in ranking.hull for entry in entries],
        "tied_with": ["; ".join(entry.tied_with) for entry in entries],
        "unit": [ranking.unit] * len(entries),
    }


def ranking_csv(ranking: Ranking) -> bytes:
    columns = ranking_columns(ranking)
    return to_csv(list(columns), zip(*columns.values(), strict=True))


def as_ranking(value: object) -> Ranking:
    """A ranking from its JSON, as the REST API gives it."""
    return TypeAdapter(Ranking).validate_python(value)
