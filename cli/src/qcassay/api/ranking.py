"""Ranking the methods of a table, or those of a finished study by other options."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qcassay.analysis.selection.options import Budget, RaceRules, StudyQuery, TableOptions
from qcassay.api.tables import Extras, rank_path
from qcassay.core.errors import InputError
from qcassay.core.ranking import Ranking
from qcassay.core.status import StudyStatus
from qcassay.core.validation import validated, validated_among

if TYPE_CHECKING:
    from pandas import DataFrame

    from qcassay.api.inputs import FilePath
    from qcassay.api.studies import StudyRun


def rank(
    table: "FilePath | DataFrame | StudyRun",
    *,
    costs: "FilePath | DataFrame | None" = None,
    reactions: "FilePath | None" = None,
    compute: str | Iterable[str] = (),
    data: "FilePath | None" = None,
    **options: Any,
) -> Ranking:
    """As `qcassay rank`: `table` has a row for each task, and a column for the `reference` and for each method.

    It may also be a folder or zip of programs' outputs, perhaps with a table of `reactions` among them, and with
    methods to `compute` on their structures in the `data` folder. `options` are those of `TableOptions`, `RaceRules`
    and `Budget`, or for the result of `run_study` those of `StudyQuery`.
    """
    if hasattr(table, "connect"):
        if costs is not None:
            raise InputError("a study has its own costs")
        if not isinstance(table.status, StudyStatus):  # type: ignore[union-attr]
            raise InputError("a race ran only what its own options needed; race again, which reuses its calculations")
        validated(StudyQuery, options)
        with table.connect() as client:
            return client.rankings.of_study(table.status.id, **options)  # type: ignore[union-attr]
    chosen, rules, budget = validated_among((TableOptions, RaceRules, Budget), options)
    with tempfile.TemporaryDirectory(prefix="qcassay-") as folder:
        costs_file = None if costs is None else _as_file(costs, Path(folder, "costs.csv"))
        path = _as_file(table, Path(folder, "table.csv"))
        extras = Extras(
            costs=costs_file,
            reactions=Path(reactions) if reactions else None,
            compute=[compute] if isinstance(compute, str) else list(compute),
            data=Path(data) if data else None,
        )
        return rank_path(path, chosen, extras, rules, budget)[0]


def _as_file(table: object, spare: Path) -> Path:
    """A data frame is read by the very rules of a file. An index of names becomes its first column."""
    if isinstance(table, str | os.PathLike):
        return Path(table)
    from pandas import DataFrame

    if not isinstance(table, DataFrame):
        raise InputError(f"a table is a file's path or a pandas DataFrame, not a {type(table).__name__}")
    named = table.index.dtype.kind not in "iuf"
    table.to_csv(spare, index=named, index_label=[name or "name" for name in table.index.names] if named else None)
    return spare
