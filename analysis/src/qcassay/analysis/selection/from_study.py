"""A study's results as a comparison."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qcassay.analysis.anomalies import raised_flags
from qcassay.analysis.pairs.distances import task_energies_hartree
from qcassay.analysis.pairs.report import PairFit
from qcassay.analysis.selection.comparison import BASELINE, Comparison
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.analysis.selection.options import StudyOptions
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.results import Results
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree
from qcassay.core.validation import suggestion
from qcassay.methods.names import split_names


def compare_study(
    results: Results, options: StudyOptions, pair_fits: Mapping[str, PairFit] | None = None
) -> Comparison:
    """Task energies in `options.unit`. A task that still waits for a calculation is left out, and is no failure.

    `pair_fits` are the pair potentials that were fitted to this study, by id. Each adds its corrected method.
    """
    tasks = results.tasks
    if not len(tasks.names):
        raise InputError("this study has no tasks, so there is nothing to rank")
    columns = _columns(results, options)
    scale = per_hartree(options.unit) / KCAL_MOL_PER_HARTREE
    energies = np.ascontiguousarray(results.task_energies_kcal_mol().T) * scale
    reference_column = [] if results.reference is None else [results.methods.index(results.reference)]
    reference = energies[reference_column[0]] if reference_column else tasks.reference_kcal_mol * scale
    uses = abs(tasks.coefficients)

    def touched(marked: Mask, methods: list[int]) -> Mask:
        """The tasks that use a marked calculation of one of these methods."""
        return uses @ marked[:, methods].any(axis=1) > 0

    def cost_of(rows: Indices) -> dict[str, float]:
        used = np.bincount(uses[rows].indices, minlength=uses.shape[1]) > 0
        seconds = used @ np.nan_to_num(results.cpu_seconds)
        return {name: float(seconds[column]) for name, column in columns.items()}

    comparison = Comparison.of(
        reference,
        {name: energies[column] for name, column in columns.items()},
        names=tasks.names,
        groups=tasks.groups,
        bounds=tasks.bounds,
        weights=tasks.weights,
    )
    raised = raised_flags(results, ["any"])
    flagged = {name: touched(raised, [column, *reference_column]) for name, column in columns.items()}
    involved = [*columns.values(), *reference_column]
    waiting = touched(np.isnan(results.energies_hartree) & ~results.failed, involved)
    if waiting.all():
        raise ConflictError("no task has all of its calculations yet")
    comparison = replace(comparison, cost_of=cost_of, flagged=flagged).drop(waiting, "calculations still to come")
    unwanted = touched(raised_flags(results, split_names(options.drop_flags)), involved)
    comparison = comparison.drop(unwanted[comparison.rows], "a flagged calculation")
    fits = {
        f"{fit.potential.method}+pp:{key}": fit
        for key, fit in (pair_fits or {}).items()
        if fit.potential.curves and fit.potential.method in (*columns, BASELINE)
    }
    return _with_corrections(comparison, results, fits, options) if fits else comparison


def _with_corrections(
    plain: Comparison, results: Results, fits: dict[str, PairFit], options: StudyOptions
) -> Comparison:
    """A corrected method has the cost and the flags of the plain one."""
    bases = {name: fit.potential.method for name, fit in fits.items()}
    potentials = [fit.potential for fit in fits.values()]
    shifts = task_energies_hartree(potentials, results.structures, results.tasks.coefficients[plain.rows])
    corrected = {
        name: plain.predictions.get(base, 0.0) + shift * per_hartree(options.unit)
        for (name, base), shift in zip(bases.items(), shifts, strict=True)
    }

    def inherited(values: dict[str, Any]) -> dict[str, Any]:
        return values | {name: values[base] for name, base in bases.items() if base in values}

    return replace(
        plain,
        predictions=plain.predictions | corrected,
        penalties={name: fit.tic if options.penalty == "tic" else fit.aic for name, fit in fits.items()},
        flagged=inherited(plain.flagged),
        cost_of=lambda rows: inherited(plain.cost_of(rows)),
    )


def _columns(results: Results, options: StudyOptions) -> Mapping[str, int]:
    columns = {name: column for column, name in enumerate(results.methods) if name != results.reference}
    if not columns:
        raise InputError("this study has no method but its reference, so there is nothing to rank")
    wanted = [name.lower() for name in split_names(options.methods)] or list(columns)
    for name in wanted:
        if name not in columns:
            hint = suggestion(name, columns) or f"; it ranks {', '.join(columns)}"
            raise InputError(f"this study does not rank {name!r}{hint}")
    return {name: columns[name] for name in wanted}
