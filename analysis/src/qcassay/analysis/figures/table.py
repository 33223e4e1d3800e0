"""A described table: text to show, and the same values in full as CSV."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from qcassay.core.csv_export import to_csv

Format = str | Callable[[Any], str]
Columns = dict[str, tuple[Format, Sequence[Any]]]


class Page(BaseModel):
    offset: int = Field(0, ge=0, le=2**31, description="The rows to skip.")
    limit: int = Field(20, ge=1, le=100_000, description="The most rows to give.")


@dataclass(frozen=True)
class Table:
    """`targets`, if any, say what each row opens. `more` is true if further rows are on another page."""

    title: str
    caption: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    targets: Sequence[dict[str, Any]]
    more: bool
    csv: str


def table(
    title: str,
    caption: str,
    columns: Columns,
    targets: Sequence[dict[str, Any]] = (),
    more: bool = False,
    settings: str = "",
) -> Table:
    """Each column is a format, which is empty for text, and its values. One with no value at all is left out.

    The `settings` behind the values are a last column of the CSV, which is read away from the page that shows them.
    """
    texts = {name: [_text(value, style) for value in values] for name, (style, values) in columns.items()}
    kept = [name for name in columns if any(texts[name])]
    rows = [list(row) for row in zip(*(texts[name] for name in kept), strict=True)]
    saved = {name: columns[name][1] for name in kept} | ({"Settings": [settings] * len(rows)} if settings else {})
    csv = to_csv(list(saved), zip(*saved.values(), strict=True)).decode()
    numeric = [bool(columns[name][0]) for name in kept]
    return Table(title, caption, kept, numeric, rows, targets, more, csv)


def rounded(value: float, digits: int = 3) -> str:
    """To so many significant digits, or to a whole number if that has more."""
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits}g}".replace("-", "−")
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}".replace("-", "−")


def precise(value: float) -> str:
    """For values whose differences matter."""
    return rounded(value, 5)


def _text(value: Any, style: Format) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if callable(style):
        return style(value)
    return format(value, style).replace("-", "−") if style else str(value)
