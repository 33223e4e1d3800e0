"""What a pair potential is fitted to: one method's errors on a study, and the geometry behind each task."""

import io
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.selection.comparison import BASELINE, dropped_notes
from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.from_study import compare_study
from qcassay.analysis.selection.likelihood import Errors, Indices, Signs, clamp
from qcassay.analysis.selection.options import StudyOptions
from qcassay.analysis.selection.sample import deal_folds
from qcassay.analysis.selection.study_sample import task_units
from qcassay.core.errors import InputError
from qcassay.core.results import Results, StructureArrays
from qcassay.methods.names import uncorrected

_FOR_EACH_TASK = ("reference", "bounds", "units", "folds")


@dataclass(frozen=True)
class PairTasks:
    """`coefficients` is (tasks, structures). `units` and `folds` are those of the study's ranking.

    It travels to a worker as bytes.
    """

    errors: Errors
    structures: StructureArrays
    coefficients: csr_array
    notes: list[str]
    reference: Floats
    bounds: Signs
    units: Indices
    folds: Indices

    @classmethod
    def of(cls, results: Results, options: PairOptions) -> Self:
        method = options.method
        if uncorrected(method) != method:
            raise InputError(f"{method} already has a correction; correct the plain method, {uncorrected(method)}")
        methods = [] if method == BASELINE else [method]
        tasks = compare_study(results, StudyOptions(methods=methods, unit=options.unit, drop_flags=options.drop_flags))
        if method == BASELINE:
            tasks = replace(tasks, predictions={BASELINE: np.zeros(len(tasks.rows))})
        tasks = tasks.drop(np.isnan(tasks.predictions[method]), f"no value from {method}").usable()
        errors = tasks.errors(tasks.predictions[method], options.tolerance)
        return cls(
            errors=errors.pooled() if options.pools else errors,
            structures=replace(results.structures, names=np.empty(0, str)),
            coefficients=results.tasks.coefficients[tasks.rows],
            notes=dropped_notes(tasks.dropped),
            reference=tasks.reference,
            bounds=tasks.bounds,
            units=tasks.units,
            folds=deal_folds(task_units(results.structures, results.tasks.coefficients))[tasks.rows],
        )

    def take(self, rows: Indices) -> Self:
        arrays = {name: getattr(self, name)[rows] for name in _FOR_EACH_TASK}
        return replace(self, errors=self.errors.take(rows), coefficients=self.coefficients[rows], **arrays)

    def visible_errors(self, added: Floats | float) -> Floats:
        """As a user meets them, with this added to each prediction."""
        return self.reference - clamp(self.reference - self.errors.residuals + added, self.bounds)

    def to_bytes(self) -> bytes:
        buffer, terms = io.BytesIO(), self.coefficients
        arrays = vars(self.errors) | vars(self.structures) | {name: getattr(self, name) for name in _FOR_EACH_TASK}
        np.savez(buffer, **arrays, data=terms.data, indices=terms.indices, indptr=terms.indptr, notes=self.notes)
        return buffer.getvalue()

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = {name: array if array.ndim else array.item() for name, array in file.items()}
        errors = Errors(**{each.name: arrays[each.name] for each in fields(Errors)})
        structures = StructureArrays(**{each.name: arrays[each.name] for each in fields(StructureArrays)})
        shape = (len(errors.residuals), len(structures.charges))
        coefficients = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
        if "folds" not in arrays:
            # A job that release 0.1 queued knows only which tasks lie within ε of their bound.
            units = task_units(structures, coefficients)
            arrays |= {
                "reference": np.zeros(shape[0]),
                "bounds": errors.sides,
                "units": units,
                "folds": deal_folds(units),
            }
        return cls(
            errors, structures, coefficients, arrays["notes"].tolist(), *(arrays[name] for name in _FOR_EACH_TASK)
        )
