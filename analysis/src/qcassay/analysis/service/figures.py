"""Figures and tables of what is in the store."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import Field
from pydantic_core import from_json

from qcassay.analysis.figures import Figure
from qcassay.analysis.figures.calculations import calculation_table, flag_table
from qcassay.analysis.figures.errors import MOST_GROUPS_LISTED
from qcassay.analysis.figures.structures import distance_histograms, multireference_histogram
from qcassay.analysis.figures.table import Page, Table
from qcassay.analysis.service.calculations import CalculationFilter, count_flags, select_calculations, study_results
from qcassay.core.errors import InputError
from qcassay.core.status import StudyCalculation
from qcassay.store import Store

# Beyond these, a random sample of the structures gives the same histograms much sooner.
_MOST_STRUCTURES, _MOST_DISTANCES = 3000, 1_000_000
_MOST_FAILURES_READ = 5000


class CalculationChoice(Page):
    show: str | None = Field(None, description="Only those that have `failed`, or have this flag, or `any` flag.")
    method: str | None = None


@dataclass(frozen=True)
class CalculationsView:
    flags: Table
    calculations: Table


@dataclass(frozen=True)
class StructuresView:
    """The figures are of `shown` structures, drawn at random from `total`. `groups` can be chosen."""

    groups: list[str]
    shown: int
    total: int
    figures: list[Figure]


def calculations_view(store: Store, study_id: str, choice: CalculationChoice) -> CalculationsView:
    kind: dict[str, Any] = {"failed": True} if choice.show == "failed" else {"flag": choice.show}
    wanted = CalculationFilter(method=choice.method, offset=choice.offset, limit=choice.limit + 1, **kind)
    found = [StudyCalculation(**fields) for fields in select_calculations(store, study_id, wanted)]
    listed = calculation_table(found[: choice.limit], more=len(found) > choice.limit)
    failed = select_calculations(store, study_id, CalculationFilter(failed=True, limit=_MOST_FAILURES_READ))
    failures = ((each["method"], each["failure"]) for each in failed)
    return CalculationsView(flag_table(count_flags(store, study_id), failures), listed)


def structures_view(store: Store, study_id: str, group: str | None) -> StructuresView:
    return _structures_view(store, study_id, group, store.studies.revision(study_id))


@lru_cache(maxsize=16)
def _structures_view(store: Store, study_id: str, group: str | None, revision: object) -> StructuresView:
    results = study_results(store, study_id)
    groups, rows = list(dict.fromkeys(results.tasks.groups.tolist())), np.arange(len(results.structures.names))
    if group is not None:
        if group not in groups:
            raise InputError(f"the study has no group {group!r}")
        rows = np.unique(results.tasks.coefficients[results.tasks.groups == group].indices)
    atoms = np.diff(results.structures.offsets)[rows]
    count = min(len(rows), _MOST_STRUCTURES, int(2 * _MOST_DISTANCES / np.mean(atoms**2)))
    sample = np.sort(np.random.default_rng(0).choice(rows, count, replace=False)).tolist()
    found = list(store.studies.records(study_id, sample))
    figures = distance_histograms([structure for _, structure, _ in found])
    if deviations := [value for *_, records in found if (value := _mp2_deviation(records)) is not None]:
        figures.insert(0, multireference_histogram(deviations))
    return StructuresView(groups[:MOST_GROUPS_LISTED], count, len(rows), figures)


def _mp2_deviation(records: list[bytes | None]) -> float | None:
    """Every method from MP2 up records it."""
    values = (from_json(record)["provenance"].get("mp2_density_deviation") for record in reversed(records) if record)
    return next((value for value in values if isinstance(value, int | float)), None)
