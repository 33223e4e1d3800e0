"""What a pair potential is fitted to: one method's errors on a study, and the geometry behind each task."""

import io
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from qcassay.analysis.pairs.options import PairOptions
from qcassay.analysis.selection.comparison import BASELINE, dropped_notes
from qcassay.analysis.selection.from_study import compare_study
from qcassay.analysis.selection.likelihood import Errors
from qcassay.analysis.selection.options import StudyOptions
from qcassay.core.errors import InputError
from qcassay.core.results import Results, StructureArrays


@dataclass(frozen=True)
class PairTasks:
    """`coefficients` is (tasks, structures). It travels to a worker as bytes."""

    errors: Errors
    structures: StructureArrays
    coefficients: csr_array
    notes: list[str]

    @classmethod
    def of(cls, results: Results, options: PairOptions) -> Self:
        method = options.method
        if "+pp:" in method:
            raise InputError(f"{method} already has a pair potential; correct the plain method")
        methods = [] if method == BASELINE else [method]
        tasks = compare_study(results, StudyOptions(methods=methods, unit=options.unit, drop_flags=options.drop_flags))
        if method == BASELINE:
            tasks = replace(tasks, predictions={BASELINE: np.zeros(len(tasks.rows))})
        tasks = tasks.drop(np.isnan(tasks.predictions[method]), f"no value from {method}").usable()
        errors = tasks.errors(tasks.predictions[method], options.tolerance)
        return cls(
            errors.pooled() if options.pools else errors,
            replace(results.structures, names=np.empty(0, str)),
            results.tasks.coefficients[tasks.rows],
            dropped_notes(tasks.dropped),
        )

    def to_bytes(self) -> bytes:
        buffer, terms = io.BytesIO(), self.coefficients
        arrays = vars(self.errors) | vars(self.structures)
        np.savez(buffer, **arrays, data=terms.data, indices=terms.indices, indptr=terms.indptr, notes=self.notes)
        return buffer.getvalue()

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as file:
            arrays = {name: array if array.ndim else array.item() for name, array in file.items()}
        errors, structures = ({f.name: arrays[f.name] for f in fields(kind)} for kind in (Errors, StructureArrays))
        shape = (len(errors["residuals"]), len(structures["charges"]))
        coefficients = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape=shape)
        return cls(Errors(**errors), StructureArrays(**structures), coefficients, arrays["notes"].tolist())
