"""A study's results as a comparison."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from qcassay.analysis.anomalies import raised_flags
from qcassay.analysis.pairs.distances import held_out_energies_hartree, task_energies_hartree
from qcassay.analysis.pairs.report import PairFit
from qcassay.analysis.selection.comparison import BASELINE, Comparison, FittedMethod, is_baseline, listed
from qcassay.analysis.selection.energy_zeros import off_scale
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.likelihood import Indices, Mask
from qcassay.analysis.selection.options import StudyOptions
from qcassay.analysis.selection.reference import reference_doubts
from qcassay.analysis.selection.sample import deal_folds
from qcassay.analysis.selection.shifts import shift_bases, with_named_shifts
from qcassay.analysis.selection.study_sample import coverage, task_sizes, task_units
from qcassay.analysis.selection.wording import percent
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.results import Results
from qcassay.core.units import KCAL_MOL_PER_HARTREE, per_hartree
from qcassay.core.validation import suggestion
from qcassay.methods.names import split_names, with_pair_potential


def compare_study(
    results: Results, options: StudyOptions, pair_fits: Mapping[str, PairFit] | None = None
) -> Comparison:
    """Task energies in `options.unit`. A task that still waits for a calculation is left out, and is no failure.

    `pair_fits` are the pair potentials that were fitted to this study, by id. Each adds its corrected method.
    """
    tasks = results.tasks
    if not len(tasks.names):
        raise InputError("this study has no tasks, so there is nothing to rank")
    columns, fits, shifts = _wanted(results, options, pair_fits or {})
    scale = per_hartree(options.unit) / KCAL_MOL_PER_HARTREE
    energies = np.ascontiguousarray(results.task_energies_kcal_mol().T) * scale
    unscaled, reasons = off_scale(results)
    energies[unscaled] = np.nan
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
    units = task_units(results.structures, tasks.coefficients)
    doubts = reference_doubts(results.reference, columns, options, ours=True) if results.reference else ()
    comparison = replace(
        comparison, cost_of=cost_of, flagged=flagged, units=units, shift_unit=scale, cautions=(*doubts, *reasons)
    )
    involved = [*columns.values(), *reference_column]
    if (waiting := touched(np.isnan(results.energies_hartree) & ~results.failed, involved)).any():
        comparison = _without_waiting(comparison, waiting, results)
    unwanted = touched(raised_flags(results, split_names(options.drop_flags)), involved)
    comparison = comparison.drop(unwanted[comparison.rows], "a flagged calculation")
    if fits:
        comparison = _with_corrections(comparison, results, fits, deal_folds(units)[comparison.rows], options)
    return with_named_shifts(comparison, shifts)


def _without_waiting(whole: Comparison, waiting: Mask, results: Results) -> Comparison:
    if waiting.all():
        raise ConflictError("no task has all of its calculations yet")
    sizes = task_sizes(results.structures, results.tasks.coefficients)
    stands_for, unseen = coverage(~waiting, whole.groups, sizes, whole.weights)
    whole = replace(whole, stands_for=stands_for, unseen=float(np.average(unseen, weights=whole.weights)))
    if unseen.any():
        groups = listed(whole.group_names[group] for group in np.unique(whole.groups[unseen]))
        where = f", in {groups}," if len(whole.group_names) > 1 else ""
        caution = (
            f"The finished tasks are no fair sample yet: {percent(whole.unseen)} of the study{where} has none of its "
            "group and size among them. The chances are of the rest, and the intervals allow for anything there."
        )
        whole = replace(whole, cautions=(*whole.cautions, caution))
    return whole.drop(waiting, "calculations still to come")


def _with_corrections(
    plain: Comparison, results: Results, fits: dict[str, PairFit], folds: Indices, options: StudyOptions
) -> Comparison:
    geometry = results.structures, results.tasks.coefficients[plain.rows]

    def corrected(names: Iterable[str], energies_hartree: Floats) -> dict[str, Floats]:
        return {
            name: plain.predictions.get(fits[name].potential.method, 0.0) + energies * per_hartree(options.unit)
            for name, energies in zip(names, energies_hartree, strict=True)
        }

    predictions = corrected(fits, task_energies_hartree([fit.potential for fit in fits.values()], *geometry))
    tested = {name: fit.held_out.potentials for name, fit in fits.items() if fit.held_out}
    fitted = {
        name: FittedMethod(fit.potential.method, fit.description, fit.tic if options.penalty == "tic" else fit.aic)
        for name, fit in fits.items()
    }
    comparison = replace(
        plain.with_corrected(predictions, {name: each.base for name, each in fitted.items()}),
        fitted=fitted,
        held_out=corrected(tested, held_out_energies_hartree(list(tested.values()), folds, *geometry)),
    )
    if untested := [name for name in fits if name not in tested]:
        return comparison.noting(
            f"An earlier release fitted {listed(untested)} with no task held out, which flatters the chance; fit again."
        )
    return comparison


def _wanted(
    results: Results, options: StudyOptions, pair_fits: Mapping[str, PairFit]
) -> tuple[dict[str, int], dict[str, PairFit], dict[str, str]]:
    """The columns to read, the pair potentials to add, and the method behind each name that was asked for."""
    columns = {name: column for column, name in enumerate(results.methods) if name != results.reference}
    if not columns:
        raise InputError("this study has no method but its reference, so there is nothing to rank")
    fits = {
        with_pair_potential(fit.potential.method, key): fit
        for key, fit in pair_fits.items()
        if fit.potential.curves and fit.potential.method in (*columns, BASELINE)
    }
    asked = [name.lower() for name in split_names(options.methods)] or list(columns)
    bases = shift_bases(asked, [*columns, *fits])
    for name in bases.values():
        if name not in columns and (name not in fits or is_baseline(name)):
            hint = suggestion(name, columns) or f"; it ranks {', '.join(columns)}"
            raise InputError(f"this study does not rank {name!r}{hint}")
    fits = {n: fit for n, fit in fits.items() if n in bases.values() or fit.potential.method in (*asked, BASELINE)}
    read = {*bases.values(), *(fit.potential.method for fit in fits.values())}
    return {name: column for name, column in columns.items() if name in read}, fits, bases
