"""A table of results: a row for each task, and a column for the reference and for each method."""

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_METHODS
from qcassay.core.readers.spreadsheet import Row, Sheet

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|max|min|w?t?ma[de]|m[su]?[de]|rms[de]?):?", re.I)
_DESCRIPTIVE = re.compile(
    r"|#|id|index|no\.?|number|row|unnamed: \d+|n_?atoms|atoms|charge|spin|mult(iplicity)?|year|group|weights?"
    r"|uncertainty|uref",
    re.I,
)


@dataclass(frozen=True)
class Table:
    """A missing value is NaN. `notes` names all that was left out, and why."""

    rows: list[Row]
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
) -> Table:
    """The arguments name columns. With no `methods`, every other column of numbers is one."""
    roles = [None if name is None else sheet.column(name) for name in (reference, group, bound, weight)]
    _, group_column, bound_column, weight_column = roles
    chosen = [sheet.column(name) for name in methods]
    labels = [column for column in range(len(sheet.header)) if column not in chosen and is_text(sheet, column)]
    sheet, notes = without_summaries(sheet, labels)
    values = sheet.numbers(sheet.column(reference))
    groups = ["all"] * len(values) if group_column is None else _filled(sheet, group_column)

    others = [c for c, name in enumerate(sheet.header) if c not in roles + labels and (name or any(sheet.texts(c)))]
    if len(chosen or others) > 2 * MAX_METHODS:
        raise InputError(f"{sheet.source} has more than {MAX_METHODS} methods; choose some with methods")
    columns = {column: sheet.numbers(column) for column in chosen or others}
    for column in [] if chosen else others:
        if reason := _why_no_method(sheet.header[column], columns[column], groups):
            del columns[column]
            notes.append(f"Column {sheet.header[column] or column + 1} is left out: {reason}.")
    if not columns:
        raise InputError(f"{sheet.source} has no column of numbers to compare with {reference!r}")
    if len(columns) > MAX_METHODS:
        raise InputError(f"{sheet.source} has more than {MAX_METHODS} methods; choose some with methods")
    for name, count in Counter(sheet.header[column] for column in columns).items():
        if count > 1:
            raise InputError(f"{sheet.source}: two columns are named {name!r}")

    labels = [column for column in labels if column not in roles]
    return Table(
        sheet.rows,
        _task_names(sheet, labels),
        values,
        {sheet.header[column]: numbers for column, numbers in columns.items()},
        groups,
        ["none"] * len(values) if bound_column is None else sheet.texts(bound_column),
        np.ones(len(values)) if weight_column is None else _weights(sheet, weight_column),
        notes + _unused_label_notes(sheet, labels, group is not None),
    )


def is_text(sheet: Sheet, column: int) -> bool:
    """Whether most filled cells are no numbers. A few such cells among numbers are faults, and get a message."""
    votes = 0
    for row in sheet.rows[:: 1 + len(sheet.rows) // 500]:
        try:
            votes -= not math.isnan(sheet.parse(row.cells[column]))
        except ValueError:
            # A number that cannot be read, such as (1.5) or 1,234, is still a sign of a column of numbers.
            votes += -1 if re.fullmatch(r"[-+−(]?[\d.,]*\d[.,]\d+[-)]?", row.cells[column]) else 1
    return votes > 0


def without_summaries(sheet: Sheet, labels: list[int]) -> tuple[Sheet, list[str]]:
    """The sheet without rows such as `Total` or `MAE` at its foot, and a note for each."""
    rows, notes = list(sheet.rows), []
    while len(rows) > 1 and (words := [c for c in labels if _SUMMARY.fullmatch(rows[-1].cells[c])]):
        word = rows[-1].cells[words[0]]
        if sheet.texts(words[0]).count(word) > 1:
            break
        notes.append(f"Line {rows.pop().line} is left out: {word!r} is a summary, not a task.")
    return Sheet(sheet.source, sheet.header, rows), notes


def _why_no_method(name: str, values: NDArray[np.float64], groups: list[str]) -> str | None:
    if np.isnan(values).all():
        return "it has no values"
    if not name:
        return "it has no name"
    counts = (values == np.round(values)).all() and np.ptp(values) > 0
    one_for_each_group = counts and len(set(zip(groups, values, strict=True))) == len(set(groups)) < len(groups)
    if _DESCRIPTIVE.fullmatch(name) or one_for_each_group:
        return "it seems to describe the tasks; name it in methods if it is a method"
    return None


def _filled(sheet: Sheet, column: int) -> list[str]:
    cells = sheet.texts(column)
    if "" in cells:
        raise sheet.error(sheet.rows[cells.index("")], f"column {sheet.header[column]!r} is empty")
    return cells


def _weights(sheet: Sheet, column: int) -> NDArray[np.float64]:
    weights = sheet.numbers(column)
    if not (valid := weights >= 0).all():
        raise sheet.error(
            sheet.rows[int(valid.argmin())], f"column {sheet.header[column]!r} needs a weight of 0 or more"
        )
    return weights


def _task_names(sheet: Sheet, labels: list[int]) -> list[str]:
    """From the column of text that tells most rows apart, or else the lines' numbers."""
    names = max((sheet.texts(column) for column in labels), key=lambda cells: len(set(cells)), default=[])
    if len(set(names)) == len(sheet.rows):
        return [name[:80] for name in names]
    if len(set(names)) ** 2 > len(sheet.rows):
        return [f"{name[:80]} (line {row.line})" for name, row in zip(names, sheet.rows, strict=True)]
    return [f"line {row.line}" for row in sheet.rows]


def _unused_label_notes(sheet: Sheet, labels: list[int], grouped: bool) -> list[str]:
    notes = []
    for column in labels:
        name, cells = sheet.header[column], set(sheet.texts(column))
        if cells & {"nonnegative", "nonpositive"}:
            notes.append(f"Column {name} holds bounds, which are not used unless it is given as bound.")
        elif not grouped and 1 < len(cells) <= len(sheet.rows) / 3:
            notes.append(
                f"Column {name} may hold groups; give it as group to fit an error model to each, and add relative "
                "if only differences within a group have meaning, as for conformers."
            )
        elif re.search(r"^-?\d+\.\d+$", "\n".join(cells), re.MULTILINE):
            notes.append(f"Column {name} is left out: most of its cells are not numbers.")
    return notes
