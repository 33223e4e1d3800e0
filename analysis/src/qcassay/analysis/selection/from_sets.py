"""Benchmark tasks, ranked by the values that were published with them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qcassay.analysis.selection.comparison import Comparison
from qcassay.analysis.selection.options import RankingOptions
from qcassay.analysis.selection.ranker import rank
from qcassay.core.errors import InputError
from qcassay.core.ranking import Ranking
from qcassay.core.readers.sheet import plain_name
from qcassay.core.sets.catalogue import Catalogue, SetTask
from qcassay.core.sets.source import PUBLISHED
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree
from qcassay.methods.names import split_names


def rank_published(catalogue: Catalogue, tasks: Sequence[SetTask], options: RankingOptions) -> Ranking:
    if not catalogue.functionals:
        raise InputError(f"this copy of GSCDB lacks {PUBLISHED}, which has the published values")
    columns = {plain_name(name): column for column, name in enumerate(catalogue.functionals)}
    asked = split_names(options.methods) or catalogue.functionals
    if unknown := [name for name in asked if plain_name(name) not in columns]:
        raise InputError(f"{unknown[0]!r} has no published values; these have: {', '.join(catalogue.functionals)}")
    scale = per_hartree(options.unit) / KCAL_MOL_PER_HARTREE
    values = scale * np.array([task.published_kcal_mol for task in tasks])
    chosen = [columns[plain_name(name)] for name in asked]
    comparison = Comparison.of(
        [scale * task.reference_kcal_mol for task in tasks],
        {catalogue.functionals[column]: values[:, column] for column in chosen},
        names=[task.name for task in tasks],
        groups=[task.set for task in tasks],
    )
    comparison = replace(comparison, shift_unit=scale).noting("The published values are mostly in def2-QZVPPD.")
    return rank(comparison, options)
