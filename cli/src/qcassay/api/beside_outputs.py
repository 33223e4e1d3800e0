"""Computing further methods on the structures of programs' outputs, to rank them beside the outputs' own."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from qcassay.api.studies import run_study
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.outputs.columns import Column
from qcassay.core.readers.outputs.tables import BARE_PROTON, Energy, OutputTables
from qcassay.core.structure import PROTON
from qcassay.core.submission import submitted
from qcassay.core.task import omitted_protons


def with_computed(tables: OutputTables, reference: Column, methods: list[str], data: Path | None) -> OutputTables:
    """The methods run as a study in the `data` folder, so a second ranking computes nothing."""
    structures, tasks = tables.structures(preferred=reference), dict(tables.tasks)
    if not structures:
        raise InputError("no output has coordinates to compute on")
    for name, (group, terms) in tables.tasks.items():
        if terms.keys() <= structures.keys() and (protons := omitted_protons(terms, structures)):
            tasks[name] = group, {**terms, BARE_PROTON: protons}
            structures[BARE_PROTON] = PROTON
    study = {
        "name": f"beside {reference.name}"[:MAX_NAME_LENGTH],
        "methods": methods,
        "structures": submitted(structures),
    }
    # A folder of outputs may have a method's name.
    taken = {column.name.lower() for column in tables.columns}
    computed: defaultdict[str, dict[str, Energy]] = defaultdict(dict)
    for each in run_study(study, data=data).calculations:
        column = f"{each.method} (computed)" if each.method in taken else each.method
        computed[column][each.structure] = Energy(each.energy_hartree, each.cpu_seconds)
    return replace(tables, tasks=tasks, computed=computed)
