"""What people put below a table's data: totals, statistics and remarks."""

import re
from collections.abc import Sequence

import numpy as np

from qcassay.core.readers.sheet import Sheet

_SUMMARY = re.compile(
    r"((grand )?(totals?|sum|count|mean|average|avg|median|max(imum)?|min(imum)?|std\.? ?(dev)?|stdev|sd)"
    r"|w?t?ma[de](-?[12])?|m[su]?[de]|rms[de]?|(mean|max)[a-z. ]* (error|deviation)s?)( \(.*\))?:?",
    re.IGNORECASE,
)
_MOST_HEADINGS = 20


def is_summary(cell: str) -> bool:
    return bool(_SUMMARY.fullmatch(cell))


def without_footer(
    sheet: Sheet, labels: Sequence[int], methods: Sequence[int] = (), reference: int | None = None
) -> tuple[Sheet, list[str]]:
    """The sheet without what follows its data, and a note on that. The arguments are columns.

    Below an empty row, a block with no task in it is a footer. So is a last row named like `Total` or `MAE`.
    """
    methods = methods or [column for column in range(len(sheet.header)) if column not in (*labels, reference)]

    def summary_word(row: int) -> str | None:
        """A word that names many rows is a label."""
        cells = ((sheet.texts(column), sheet.texts(column)[row]) for column in labels)
        return next((word for texts, word in cells if is_summary(word) and texts.count(word) == 1), None)

    def values_in(row: int) -> int:
        """How many methods have a value, if the row can be a task at all."""
        if (reference is not None and not sheet.has_value(row, reference)) or summary_word(row):
            return 0
        return sum(sheet.has_number(row, column) for column in methods)

    def has_headings(row: int) -> bool:
        return any(sheet.has_value(row, column) and not sheet.has_number(row, column) for column in methods)

    end, notes = len(sheet), []
    for start in reversed((np.flatnonzero(np.diff(sheet.lines) > 1) + 1).tolist()):
        # A small table of its own has headings, and puts a few numbers under ours by chance.
        by_chance = len(methods) // 2 if any(map(has_headings, range(start, end)[:_MOST_HEADINGS])) else 0
        if any(values_in(row) > by_chance for row in range(start, end)):
            break
        end = start
    if end < len(sheet):
        notes.append(f"All from line {sheet.lines[end]} on is left out: it stands below the table, and holds no task.")
    summaries: list[str] = []
    while end > 1 and (word := summary_word(end - 1)):
        end -= 1
        summaries.insert(0, f"{word!r} on line {sheet.lines[end]}")
    if summaries:
        notes.append(f"Left out as a summary, and no task: {', '.join(summaries)}.")
    return sheet.first(end), notes
