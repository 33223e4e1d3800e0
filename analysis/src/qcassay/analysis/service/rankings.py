"""Rankings of stored studies and tables. Each is kept until its options or its data change."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from pydantic import Field

from qcassay.analysis.selection import Comparison, Ranking, compare_study, compare_table, rank
from qcassay.analysis.selection.budget import with_plan
from qcassay.analysis.selection.options import Budget, RaceRules, RankingOptions, StudyQuery, TableOptions
from qcassay.analysis.selection.race.replay import rank_or_replay
from qcassay.analysis.service.calculations import study_results
from qcassay.analysis.service.pair_potentials import fits_of_study, load_fit
from qcassay.analysis.service.tables import TABLE, stored_sheet
from qcassay.store import Store


class TableQuery(TableOptions, Budget, RaceRules):
    costs: str | None = Field(None, description="The id of a table of the CPU seconds that each method takes.")


def study_ranking(store: Store, study_id: str, query: StudyQuery) -> Ranking:
    """Every pair potential that was fitted to the study is ranked too."""
    ranking = with_plan(_ranking(_study_source(store, study_id, query)), query)
    reference = store.studies.status(study_id).reference
    return replace(ranking, settings={"reference": reference} | ranking.settings) if reference else ranking


def study_comparison(store: Store, study_id: str, query: StudyQuery) -> Comparison:
    return _comparison(_study_source(store, study_id, query))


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
    for used in filter(None, (table_id, query.costs)):
        store.artifacts.get(TABLE, used)

    def load() -> Comparison:
        costs = stored_sheet(store, query.costs) if query.costs else None
        return compare_table(stored_sheet(store, table_id, query.sheet), query, costs)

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
