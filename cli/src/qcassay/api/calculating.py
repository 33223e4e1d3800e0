"""Energies of structures, with no study and no database."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from qcassay.api.inputs import Note, Structures, named_structures, warn
from qcassay.api.options import CalculationOptions
from qcassay.api.results import Calculations
from qcassay.core.calculation import Calculation, properties_of
from qcassay.core.errors import InputError
from qcassay.core.status import StudyCalculation
from qcassay.core.structure import Structure
from qcassay.core.validation import validated
from qcassay.methods import Method
from qcassay.methods.local_files import parse_local
from qcassay.methods.names import split_names
from qcassay.methods.registry import installed
from qcassay.workers.comparison import with_comparison_flags
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.sandboxed import SandboxedEngines


def calculate(structures: Structures, methods: str | Iterable[str], **options: Any) -> Calculations:
    """Each method on each structure, as `qcassay energy` does it. `options` are those of `CalculationOptions`.

    A calculation that fails has a `failure` and no energy. Input that a method does not cover raises an `InputError`
    before anything runs.
    """
    chosen = validated(CalculationOptions, options)
    return calculate_all(structures, [methods] if isinstance(methods, str) else methods, chosen, warn)


def calculate_all(
    given: Structures,
    names: Iterable[str],
    options: CalculationOptions,
    note: Note,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Calculations:
    parsed = {local.label: local for local in map(parse_local, split_names(names))}
    methods = [local.method for local in parsed.values()]
    files = {file_id: path for local in parsed.values() for file_id, path in local.files.items()}
    structures = named_structures(given, options.charge, options.multiplicity, note)
    _check(structures, methods, note)
    properties = properties_of(options.gradient, options.dipole)
    table: list[list[Calculation]] = []
    with Sandbox(options.memory_limit_mb, cores=options.cores) as sandbox:
        engines = SandboxedEngines(sandbox, options.time_limit_seconds or math.inf)
        for structure in structures.values():
            progress(len(table), len(structures))
            table.append(engines.calculate(structure, methods, properties, files))
    progress(len(table), len(structures))
    return Calculations(
        tuple(
            StudyCalculation.model_validate({"structure": name, **vars(replace(calculation, method=label))})
            for name, row in zip(structures, with_comparison_flags(list(structures.values()), table), strict=True)
            for label, calculation in zip(parsed, row, strict=True)
        )
    )


def _check(structures: dict[str, Structure], methods: Sequence[Method], note: Note) -> None:
    if not methods:
        raise InputError("no method was given")
    for method in methods:
        installed().require(method.engine)
        if method.shift_kcal_mol:
            note(f"The shift of {method.name} applies to a task's value; a structure's energy does not include it.")
    for name, structure in structures.items():
        for method in methods:
            try:
                method.check(structure)
            except InputError as error:
                raise InputError(f"{'frame ' if name.isdigit() else ''}{name}: {error}") from None
