"""A table of results: a row for each task, and a column for the reference and for each method."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_METHODS
from qcassay.core.readers.footers import without_footer
from qcassay.core.readers.sheet import Sheet
from qcassay.core.readers.table_units import UNIT_COLUMN, in_unit

_DESCRIPTIVE = re.compile(
    r"|#|id|index|no\.?|number|row|unnamed: \d+|n_?atoms|atoms|size|charge|spin|mult(iplicity)?|year|group|weights?"
    r"|uncertainty|uref",
    re.I,
)


@dataclass(frozen=True)
class Table:
    """A missing value is NaN. `notes` names all that was left out, and why."""

    names: list[str]
    reference: NDArray[np.float64]
    methods: dict[str, NDArray[np.float64]]
    groups: list[str]
    bounds: list[str]
    weights: NDArray[np.float64]
    notes: list[str]


def read_table(
    sheet: Sheet,
    reference: str,
    methods: list[str],
    group: str | None = None,
    bound: str | None = None,
    weight: str | None = None,
    unit: str = "kcal/mol",
) -> Table:
    """The arguments name columns. With no `methods`, every other column of numbers is one.

    The values are in `unit`: those whose title or row names another energy unit are converted.
    """
    roles = [None if name is None else sheet.column(name) for name in (reference, group, bound, weight)]
    _, group_column, bound_column, weight_column = roles
    chosen = [sheet.column(name) for name in methods]
    labels = [column for column in range(len(sheet.header)) if column not in chosen and sheet.is_text(column)]
    reference_column = sheet.column(reference)
    sheet, notes = without_footer(sheet, labels, chosen, reference_column)
    values = sheet.numbers(reference_column)
    groups = ["all"] * len(values) if group_column is None else _filled(sheet, group_column)

    others = [c for c, name in enumerate(sheet.header) if c not in roles + labels and (name or any(sheet.texts(c)))]
    if len(chosen or others) > 2 * MAX_METHODS:
        raise InputError(f"{sheet.source} has more than {MAX_METHODS} methods; choose some with methods")
    columns = {column: sheet.numbers(column) for column in chosen or others}
    left_out: dict[str, list[str]] = {}
    for column in [] if chosen else others:
        if reason := _why_no_method(sheet.header[column], columns[column], values, groups):
            del columns[column]
            left_out.setdefault(reason, []).append(sheet.header[column] or str(column + 1))
    for reason, names in left_out.items():
        subject = "Each of the columns" if len(names) > 1 else "Column"
        notes.append(f"{subject} {', '.join(names)} is left out: {reason}.")
    if not columns:
        raise InputError(f"{sheet.source} has no column of numbers to compare with {reference!r}")
    if len(columns) > MAX_METHODS:
        raise InputError(f"{sheet.source} has more than {MAX_METHODS} methods; choose some with methods")
    for name, count in Counter(sheet.header[column] for column in columns).items():
        if count > 1:
            raise InputError(f"{sheet.source}: two columns are named {name!r}")

    converted, unit_notes = in_unit(unit, sheet, reference_column, {reference_column: values} | columns)
    labels = [column for column in labels if column not in roles and not UNIT_COLUMN.fullmatch(sheet.header[column])]
    return Table(
        _task_names(sheet, labels),
        converted[reference_column],
        {sheet.header[column]: converted[column] for column in columns},
        groups,
        ["none"] * len(values) if bound_column is None else sheet.texts(bound_column),
        np.ones(len(values)) if weight_column is None else _weights(sheet, weight_column),
        [*sheet.notes, *notes, *unit_notes, *_unused_label_notes(sheet, labels, group is not None)],
    )


def _why_no_method(
    name: str, values: NDArray[np.float64], reference: NDArray[np.float64], groups: list[str]
) -> str | None:
    if np.isnan(values).all():
        return "it has no values"
    if not name:
        return "it has no name"
    counts = (values == np.round(values)).all() and np.ptp(values) > 0
    one_for_each_group = counts and len(set(zip(groups, values, strict=True))) == len(set(groups)) < len(groups)
    if _DESCRIPTIVE.fullmatch(name) or one_for_each_group or (counts and _only_counts(values, reference)):
        return "it seems to describe the tasks; name it in methods if it is a method"
    return None


def _only_counts(whole: NDArray[np.float64], reference: NDArray[np.float64]) -> bool:
    """Whole numbers beside a fractional reference, which they match no better than a constant would."""
    known = ~np.isnan(reference)
    whole, reference = whole[known], reference[known]
    if whole.min(initial=0) < 0 or not (reference % 1).any():
        return False
    return bool(np.abs(whole - reference).mean() >= np.abs(np.median(reference) - reference).mean())


def _filled(sheet: Sheet, column: int) -> list[str]:
    cells = sheet.texts(column)
    if "" in cells:
        raise sheet.error(cells.index(""), f"column {sheet.header[column]!r} is empty")
    return cells


def _weights(sheet: Sheet, column: int) -> NDArray[np.float64]:
    weights = sheet.numbers(column)
    if not (valid := weights >= 0).all():
        raise sheet.error(int(valid.argmin()), f"column {sheet.header[column]!r} needs a weight of 0 or more")
    return weights


def _task_names(sheet: Sheet, labels: list[int]) -> list[str]:
    """From the column of text that tells most rows apart, or else the lines' numbers."""
    distinct = {column: len(set(sheet.texts(column))) for column in labels}
    count = max(distinct.values(), default=0)
    if count**2 <= len(sheet) and count < len(sheet):
        return [f"line {line}" for line in sheet.lines.tolist()]
    names = [name[:80] for name in sheet.texts(max(distinct, key=distinct.__getitem__))]
    if count == len(sheet):
        return names
    return [f"{name} (line {line})" for name, line in zip(names, sheet.lines.tolist(), strict=True)]


def _unused_label_notes(sheet: Sheet, labels: list[int], grouped: bool) -> list[str]:
    notes = []
    for column in labels:
        name, cells = sheet.header[column], set(sheet.texts(column))
        if cells & {"nonnegative", "nonpositive"}:
            notes.append(f"Column {name} holds bounds, which are not used unless it is given as bound.")
        elif not grouped and 1 < len(cells) <= len(sheet) / 3:
            notes.append(
                f"Column {name} may hold groups; give it as group to see how each fares, and add relative "
                "if only differences within a group have meaning, as for conformers."
            )
        elif re.search(r"^-?\d+\.\d+$", "\n".join(cells), re.MULTILINE):
            notes.append(f"Column {name} is left out: most of its cells are not numbers.")
    return notes
