"""One call for each common question, with its options as keywords."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.pairs.report import PairFit
from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.from_study import compare_study
from qcassay.analysis.selection.from_table import read_comparison
from qcassay.analysis.selection.options import RankingOptions, StudyOptions, TableOptions
from qcassay.analysis.selection.ranker import rank
from qcassay.core.ranking import MethodScore, Ranking
from qcassay.core.results import Results
from qcassay.core.validation import validated


def score(
    reference: ArrayLike,
    prediction: ArrayLike,
    *,
    groups: ArrayLike = "all",
    bounds: ArrayLike = "none",
    weights: ArrayLike = 1.0,
    **options: Any,
) -> MethodScore:
    """One method's predictions against their reference values. `options` are those of `RankingOptions`."""
    comparison = Comparison.of(reference, {"prediction": prediction}, groups=groups, bounds=bounds, weights=weights)
    return rank(comparison, validated(RankingOptions, options)).methods[0]


def rank_table(path: str | Path, *, costs: str | Path | None = None, **options: Any) -> Ranking:
    """A CSV file or workbook with a row for each task. `options` are those of `TableOptions`."""
    chosen = validated(TableOptions, options)
    return rank(read_comparison(Path(path), chosen, Path(costs) if costs else None), chosen)


def rank_study(results: Results, pair_fits: Mapping[str, PairFit] | None = None, **options: Any) -> Ranking:
    """`options` are those of `StudyOptions`. `pair_fits`, by id, are those of this study; each adds a method."""
    chosen = validated(StudyOptions, options)
    return rank(compare_study(results, chosen, pair_fits), chosen)


def fit_pair_potential(results: Results, method: str, **options: Any) -> PairFit:
    """`options` are those of `PairOptions`."""
    # SciPy's optimisers take a third of a second to import, which a ranking should not pay.
    from qcassay.analysis.pairs.fitting import fit_pairs
    from qcassay.analysis.pairs.tasks import PairTasks

    chosen = validated(PairOptions, {"method": method, **options})
    return fit_pairs(PairTasks.of(results, chosen), chosen)
