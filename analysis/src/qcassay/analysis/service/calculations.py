"""A study's calculations, with the flags that come from comparing them."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from pydantic_core import from_json

from qcassay.analysis.anomalies import raised_flags, with_study_flags
from qcassay.core.errors import InputError, NotFoundError
from qcassay.core.flags import flag
from qcassay.core.results import Results
from qcassay.core.status import FlagCounts, StudyStructure
from qcassay.store import Store


class CalculationFilter(BaseModel):
    flag: str | None = Field(None, description="Only those with this flag, or with `any`.")
    method: str | None = None
    failed: bool | None = Field(None, description="Only those that failed, or only those that did not.")
    offset: int = Field(0, ge=0, le=2**31)
    limit: int | None = Field(None, ge=1, le=2**31)


def study_results(store: Store, study_id: str) -> Results:
    """The study as arrays, with every flag. Kept until its results change."""
    return _results(store, study_id, store.studies.revision(study_id))


@lru_cache(maxsize=2)
def _results(store: Store, study_id: str, revision: object) -> Results:
    return with_study_flags(store.studies.results(study_id))


def count_flags(store: Store, study_id: str) -> FlagCounts:
    results = study_results(store, study_id)

    def by_method(raised: NDArray[np.bool_]) -> dict[str, int]:
        return {method: int(count) for method, count in zip(results.methods, raised.sum(axis=0), strict=True) if count}

    counts = {name: by_method(~np.isnan(values)) for name, values in sorted(results.flag_values.items())}
    return FlagCounts(flags={name: each for name, each in counts.items() if each}, failed=by_method(results.failed))


def select_calculations(store: Store, study_id: str, wanted: CalculationFilter) -> Iterator[dict[str, Any]]:
    """The fields of a `StudyCalculation`, for each finished calculation that passes. Faults are raised at once."""
    results = study_results(store, study_id)
    cells = np.flatnonzero(_passing(results, wanted))[wanted.offset :][: wanted.limit]
    chosen = np.zeros(results.failed.shape, bool)
    chosen.flat[cells] = True
    rows = np.flatnonzero(chosen.any(axis=1)).tolist()
    return (
        _calculation(results, row, column, name, record)
        for row, (name, _, records) in zip(rows, store.studies.records(study_id, rows), strict=True)
        for column, record in enumerate(records)
        if record and chosen[row, column]
    )


def find_structure(store: Store, study_id: str, name: str) -> StudyStructure:
    results = study_results(store, study_id)
    rows = np.flatnonzero(results.structures.names == name).tolist()
    if not rows:
        raise NotFoundError(f"study {study_id} has no structure {name!r}")
    _, structure, records = next(store.studies.records(study_id, rows))
    calculations = [_calculation(results, rows[0], column, name, r) for column, r in enumerate(records) if r]
    fields = {field: getattr(structure, field) for field in structure.__slots__}
    return StudyStructure.model_validate(fields | {"name": name, "calculations": calculations})


def _passing(results: Results, wanted: CalculationFilter) -> NDArray[np.bool_]:
    passing = results.failed | ~np.isnan(results.energies_hartree)
    if wanted.failed is not None:
        passing &= results.failed == wanted.failed
    if wanted.method is not None:
        if wanted.method.lower() not in results.methods:
            raise InputError(f"the study has no method {wanted.method!r}; it has {', '.join(results.methods)}")
        passing &= np.array(results.methods) == wanted.method.lower()
    if wanted.flag is not None:
        passing &= raised_flags(results, [wanted.flag])
    return passing


def _calculation(results: Results, row: int, column: int, name: str, record: bytes) -> dict[str, Any]:
    calculation = {"structure": name, **from_json(record)}
    own = {raised["name"] for raised in calculation["flags"]}
    for kind, values in results.flag_values.items():
        value = values.item(row, column)
        if not math.isnan(value) and kind not in own:
            calculation["flags"].append(flag(kind, value))
    return calculation
