"""Rankings of stored studies and tables. Each is kept until its options or its data change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePath

from pydantic import Field

from qcassay.analysis.selection import Comparison, Ranking, compare_study, compare_table, rank
from qcassay.analysis.selection.budget import with_plan
from qcassay.analysis.selection.options import Budget, RankingOptions, StudyQuery, TableOptions
from qcassay.analysis.service.calculations import study_results
from qcassay.analysis.service.pair_potentials import fits_of_study, load_fit
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.sheet import Sheet
from qcassay.core.readers.spreadsheet import parse_sheet
from qcassay.core.status import Artifact
from qcassay.store import Store

TABLE = "table"


class TableQuery(TableOptions, Budget):
    costs: str | None = Field(None, description="The id of a table of the CPU seconds that each method takes.")


def study_ranking(store: Store, study_id: str, query: StudyQuery) -> Ranking:
    """Every pair potential that was fitted to the study is ranked too."""
    return with_plan(_ranking(_study_source(store, study_id, query)), query)


def study_comparison(store: Store, study_id: str, query: StudyQuery) -> Comparison:
    return _comparison(_study_source(store, study_id, query))


def keep_table(store: Store, file_name: str, content: bytes) -> Artifact:
    name = PurePath(file_name).name[-MAX_NAME_LENGTH:] or "table"
    sheet = parse_sheet(content, name)
    columns = [{"name": title, "numeric": not sheet.is_text(column)} for column, title in enumerate(sheet.header)]
    return store.artifacts.add(TABLE, name, content, {"rows": len(sheet), "columns": columns})


def table_ranking(store: Store, table_id: str, query: TableQuery) -> Ranking:
    return with_plan(_ranking(_table_source(store, table_id, query)), query)


def table_comparison(store: Store, table_id: str, query: TableQuery) -> Comparison:
    return _comparison(_table_source(store, table_id, query))


@dataclass(frozen=True)
class _Source:
    """Equal sources have equal rankings. The budget is no part of one, so a new budget needs no new ranking."""

    key: tuple[object, ...]
    options: RankingOptions = field(compare=False)
    load: Callable[[], Comparison] = field(compare=False)


def _study_source(store: Store, study_id: str, query: StudyQuery) -> _Source:
    revision, fit_ids = store.studies.revision(study_id), fits_of_study(store, study_id)

    def load() -> Comparison:
        return compare_study(study_results(store, study_id), query, {i: load_fit(store, i) for i in fit_ids})

    return _Source((store, study_id, _without_budget(query), revision, fit_ids), query, load)


def _table_source(store: Store, table_id: str, query: TableQuery) -> _Source:
    # Looked up before the cache, in which a deleted table must not live on.
    names = {used: store.artifacts.get(TABLE, used).name for used in (table_id, query.costs) if used}

    def sheet(used: str, name: str | None = None) -> Sheet:
        return parse_sheet(store.artifacts.file(TABLE, used), names[used], name)

    def load() -> Comparison:
        return compare_table(sheet(table_id, query.sheet), query, sheet(query.costs) if query.costs else None)

    return _Source((store, table_id, _without_budget(query)), query, load)


def _without_budget(query: Budget) -> str:
    return query.model_dump_json(exclude=set(Budget.model_fields))


@lru_cache(maxsize=2)
def _comparison(source: _Source) -> Comparison:
    return source.load()


@lru_cache(maxsize=32)
def _ranking(source: _Source) -> Ranking:
    return rank(_comparison(source), source.options)
