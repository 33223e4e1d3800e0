"""From a flag or an outlier down to its calculation: tables of flags and calculations, one task, and one structure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qcassay.analysis.figures.failures import Cause, cause_of
from qcassay.analysis.figures.molecule import Molecule, describe_molecule
from qcassay.analysis.figures.table import Columns, Table, precise, rounded, table
from qcassay.analysis.selection.comparison import Comparison, listed
from qcassay.core.errors import NotFoundError
from qcassay.core.extxyz import format_frame
from qcassay.core.flags import RULES
from qcassay.core.results import Results
from qcassay.core.status import FlagCounts, StudyCalculation, StudyStructure
from qcassay.core.structure import hill_formula
from qcassay.methods.names import uncorrected


@dataclass(frozen=True)
class TaskView:
    """`terms` maps each structure to its coefficient. `suspect` is the structure to look at first."""

    name: str
    group: str
    terms: list[tuple[str, float]]
    suspect: str
    values: Table


@dataclass(frozen=True)
class StructureView:
    """`measures` says what the value of each of its flags is, and `xyz` is the structure as a file.

    `shown_method` names the calculation that stands behind the method that was asked for. `advice` says, for each
    method that failed, what to do.
    """

    structure: StudyStructure
    formula: str
    molecule: Molecule
    energies: Table
    measures: dict[str, str]
    xyz: str
    shown_method: str | None
    advice: dict[str, str]


class _Doubt(NamedTuple):
    kind: str
    by_method: Counter[str]
    advice: str
    show: str


def flag_table(counts: FlagCounts, failures: Iterable[tuple[str, str]]) -> Table:
    """`failures` are the method and the message of failed calculations. They may be only the first of those counted."""
    by_cause: defaultdict[Cause, Counter[str]] = defaultdict(Counter)
    for method, failure in failures:
        by_cause[cause_of(failure)][method] += 1
    rows = [_Doubt(f"failed: {cause.name}", each, cause.advice, "failed") for cause, each in by_cause.items()]
    if unread := Counter(counts.failed) - sum(by_cause.values(), Counter[str]()):
        rows.append(_Doubt("failed: others", unread, "Each one's page says why, and what to do.", "failed"))
    rows += [_Doubt(_words(name), Counter(each), RULES[name].advice, name) for name, each in counts.flags.items()]
    return table(
        "Failures and flags",
        "A flag is a reason to doubt a calculation. A failed calculation has no energy.",
        {
            "Kind": ("", [row.kind for row in rows]),
            "Calculations": (",", [row.by_method.total() for row in rows]),
            "Methods": ("", [listed([method for method, _ in row.by_method.most_common()], 3) for row in rows]),
            "What to do": ("", [row.advice for row in rows]),
        },
        [{"show": row.show} for row in rows],
    )


def calculation_table(calculations: Sequence[StudyCalculation], more: bool) -> Table:
    columns = {"Structure": ("", [each.structure for each in calculations])} | _columns(calculations)
    targets = [{"structure": each.structure, "method": each.method} for each in calculations]
    return table("Calculations", "", columns, targets, more)


def describe_structure(structure: StudyStructure, method: str | None = None) -> StructureView:
    """A method with a fitted correction has the calculations of the plain one."""
    calculations = structure.calculations
    computed = {each.method for each in calculations}
    caption = "Total energies of different methods have different zeros."
    state = {"charge": structure.charge, "multiplicity": structure.multiplicity}
    return StructureView(
        structure,
        hill_formula(structure.symbols),
        describe_molecule(structure.symbols, structure.coordinates_angstrom),
        table("Energies by method", caption, _columns(calculations), [{"method": c.method} for c in calculations]),
        {flag.name: RULES[flag.name].measures for each in calculations for flag in each.flags},
        format_frame(structure.symbols, structure.coordinates_angstrom, None, None, name=structure.name, **state),
        method if method is None or method in computed else uncorrected(method),
        {each.method: cause_of(each.failure).advice for each in calculations if each.failure},
    )


def describe_task(results: Results, comparison: Comparison, row: int, method: str | None, unit: str) -> TaskView:
    """The suspect is the term on which `method` or the reference has the most flags, and then the largest."""
    place = np.flatnonzero(comparison.rows == row)
    if not len(place):
        raise NotFoundError(f"task {row} is not among the ranked tasks")
    terms, methods = results.tasks.coefficients[[row]], list(comparison.predictions)
    columns = np.isin(results.methods, [results.reference or "", uncorrected(method or "")])
    doubts = sum(~np.isnan(values[terms.indices][:, columns]) for values in results.flag_values.values())
    doubts = (doubts + results.failed[terms.indices][:, columns].astype(int)).sum(axis=1)
    sizes = results.structures.offsets[terms.indices + 1] - results.structures.offsets[terms.indices]
    names = results.structures.names[terms.indices].tolist()
    values = [comparison.reference[place].item(), *(comparison.predictions[name][place].item() for name in methods)]
    shown: Columns = {
        "Method": ("", [f"{results.reference} (reference)" if results.reference else "reference", *methods]),
        f"Value ({unit})": (precise, values),
        f"Error ({unit})": (rounded, [None, *(comparison.visible_errors(name)[place].item() for name in methods)]),
    }
    return TaskView(
        str(results.tasks.names[row]),
        str(results.tasks.groups[row]),
        list(zip(names, terms.data.tolist(), strict=True)),
        names[np.lexsort((sizes, doubts))[-1]],
        table(
            "This task by method",
            "",
            shown,
            [{"method": name} if name else {} for name in [results.reference, *methods]],
        ),
    )


def _columns(calculations: Sequence[StudyCalculation]) -> Columns:
    return {
        "Method": ("", [each.method for each in calculations]),
        "Energy (hartree)": (".8f", [each.energy_hartree for each in calculations]),
        "Multiplicity": ("d", [each.multiplicity for each in calculations]),
        "CPU (s)": (rounded, [each.cpu_seconds for each in calculations]),
        "Flags": ("", [", ".join(_words(flag.name) for flag in each.flags) for each in calculations]),
        "Failure": ("", [each.failure for each in calculations]),
    }


def _words(name: str) -> str:
    return name.replace("_", " ")
