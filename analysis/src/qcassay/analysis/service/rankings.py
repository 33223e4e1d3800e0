"""Rankings of stored studies and tables. Each is kept until its options or its data change."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from pydantic import Field

from qcassay.analysis.selection import Comparison, Ranking, compare_study, compare_table, rank
from qcassay.analysis.selection.budget import with_plan
from qcassay.analysis.selection.options import Budget, RaceRules, RankingOptions, StudyQuery, TableOptions
from qcassay.analysis.selection.race.replay import rank_or_replay
from qcassay.analysis.service.calculations import study_results
from qcassay.analysis.service.pair_potentials import fits_of_study, load_fit
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.archives import is_archive
from qcassay.core.readers.outputs.tables import GROUP_COLUMN, tabulate_outputs
from qcassay.core.readers.sheet import Sheet
from qcassay.core.readers.spreadsheet import parse_sheet
from qcassay.core.status import Artifact
from qcassay.store import Store

TABLE = "table"


class TableQuery(TableOptions, Budget, RaceRules):
    costs: str | None = Field(None, description="The id of a table of the CPU seconds that each method takes.")


def study_ranking(store: Store, study_id: str, query: StudyQuery) -> Ranking:
    """Every pair potential that was fitted to the study is ranked too."""
    return with_plan(_ranking(_study_source(store, study_id, query)), query)


def study_comparison(store: Store, study_id: str, query: StudyQuery) -> Comparison:
    return _comparison(_study_source(store, study_id, query))


def keep_table(store: Store, file_name: str, content: bytes, more: dict[str, object] | None = None) -> Artifact:
    name = PurePath(file_name).name[-MAX_NAME_LENGTH:] or "table"
    if is_archive(Path(name)):
        return _keep_outputs(store, name, content)
    sheet = parse_sheet(content, name)
    columns = [{"name": title, "numeric": not sheet.is_text(column)} for column, title in enumerate(sheet.header)]
    return store.artifacts.add(TABLE, name, content, {"rows": len(sheet), "columns": columns, **(more or {})})


def _keep_outputs(store: Store, name: str, content: bytes) -> Artifact:
    """A zip of programs' outputs becomes a table of their energies, and one of their `costs`."""
    notes: list[str] = []
    with TemporaryDirectory(prefix="qcassay-") as folder:
        (archive := Path(folder, "outputs.zip")).write_bytes(content)
        tables = tabulate_outputs(archive, notes.append)
    stem = name[:-4][-MAX_NAME_LENGTH + 20 :]
    costs = keep_table(store, f"{stem} (costs).csv", tables.costs).id if tables.costs else None
    options = {"group": GROUP_COLUMN, "relative": True, "negate": "none", "costs": costs}
    return keep_table(store, f"{stem}.csv", tables.energies, {"options": options, "notes": notes})


def table_ranking(store: Store, table_id: str, query: TableQuery) -> Ranking:
    source = _table_source(store, table_id, query)
    return _replayed(source, query)[0] if query.race else with_plan(_ranking(source), query)


def table_comparison(store: Store, table_id: str, query: TableQuery) -> Comparison:
    source = _table_source(store, table_id, query)
    return _replayed(source, query)[1] if query.race else _comparison(source)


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


def _replayed(source: _Source, query: TableQuery) -> tuple[Ranking, Comparison]:
    return rank_or_replay(_comparison(source), query, query, query)


def _without_budget(query: Budget) -> str:
    return query.model_dump_json(exclude=set(Budget.model_fields))


@lru_cache(maxsize=2)
def _comparison(source: _Source) -> Comparison:
    return source.load()


@lru_cache(maxsize=32)
def _ranking(source: _Source) -> Ranking:
    return rank(_comparison(source), source.options)
