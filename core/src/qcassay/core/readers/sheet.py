"""A table's cells by column, as text or as numbers. Every fault names the file and the line."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.validation import suggestion

NO_VALUE = {
    "",
    "-",
    "--",
    "–",
    "—",
    "na",
    "n/a",
    "n.a.",
    "nan",
    "none",
    "null",
    "failed",
    "#n/a",
    "#value!",
    "#num!",
    "#div/0!",
}
_SIGNS_AND_SPACES = str.maketrans({"−": "-", "–": "-", "\u00a0": None, "\u202f": None, "\u2009": None})
_COMMA_NUMBER = re.compile(r"[-+−]?\d+,\d+([eE][-+]?\d+)?")
_GROUPED_NUMBER = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
# Also one that cannot be read, such as (1.5) or 1,234.
_LIKE_A_NUMBER = re.compile(r"[-+−–(]?(?:\d+\.?|[\d.,'\s]*[.,]\d+)(?:[eE][-+−]?\d+)?[-)]?")
_POINT_NUMBER = re.compile(r"[-+−]?\d*\.\d+([eE][-+]?\d+)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """Cells are stripped, and empty rows are left out, so a step in `lines` is a gap in the file.

    `read_texts` gives a column's cells. `parsed` has the columns that are already known to be all numbers.
    `sheets` names all those of its workbook.
    """

    source: str
    header: list[str]
    lines: NDArray[np.intp]
    read_texts: Callable[[int], list[str]]
    parsed: Mapping[int, NDArray[np.float64]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self) -> Iterator[Row]:
        columns = map(self.texts, range(len(self.header)))
        return map(Row, self.lines.tolist(), map(list, zip(*columns, strict=True)))

    def first(self, rows: int) -> Self:
        return replace(self, lines=self.lines[:rows])

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.source}, line {self.lines[row]}: {cause}")

    def find(self, *names: str) -> int | None:
        """The column with one of these names. Letter case and separators count only where two columns need them."""
        for spelling in (str, plain_name):
            header = list(map(spelling, self.header))
            for name in map(spelling, names):
                if header.count(name) > 1:
                    raise InputError(f"{self.source}: two columns are named {name!r}")
                if name in header:
                    return header.index(name)
        return None

    def column(self, *names: str) -> int:
        if (index := self.find(*names)) is None:
            hint = suggestion(names[0], self.header) or f"; the columns are {', '.join(filter(None, self.header))}"
            raise InputError(f"{self.source} has no column {names[0]!r}{hint}")
        return index

    def texts(self, column: int) -> list[str]:
        cells = self.read_texts(column)
        return cells if len(cells) == len(self) else cells[: len(self)]

    def numbers(self, column: int) -> NDArray[np.float64]:
        """`parse` for a whole column."""
        if column in self.parsed:
            return self.parsed[column][: len(self)]
        cells = self.texts(column)
        # Most columns are plain, and those are read five times as fast without the checks on each cell.
        with suppress(ValueError):
            values = np.array([float(cell or "nan") for cell in cells])
            if not np.isinf(values).any() and "_" not in "".join(cells):
                return values
        values = np.empty(len(cells))
        for row, cell in enumerate(cells):
            try:
                values[row] = self.parse(cell)
            except ValueError as error:
                raise self.error(row, f"column {self.header[column]!r}: {error}") from None
        return values

    def has_value(self, row: int, column: int) -> bool:
        if column in self.parsed:
            return self.has_number(row, column)
        return self.read_texts(column)[row].lower() not in NO_VALUE

    def has_number(self, row: int, column: int) -> bool:
        if column in self.parsed:
            return not math.isnan(self.parsed[column][row])
        return bool(_LIKE_A_NUMBER.fullmatch(self.read_texts(column)[row]))

    def is_text(self, column: int) -> bool:
        """Whether most filled cells are no numbers. A few such cells among numbers are faults, and get a message."""
        if column in self.parsed:
            return False
        sample = self.texts(column)[:: 1 + len(self) // 500]
        filled = [cell for cell in sample if cell.lower() not in NO_VALUE]
        return 2 * sum(bool(_LIKE_A_NUMBER.fullmatch(cell)) for cell in filled) < len(filled)

    def parse(self, cell: str) -> float:
        """A finite number, NaN for a cell that is empty or says so (`n/a`, `-`), or a `ValueError` with no place."""
        if cell.lower() in NO_VALUE:
            return math.nan
        text = cell if cell.isascii() else cell.translate(_SIGNS_AND_SPACES)
        if "," in text:
            text = self._without_commas(text)
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if math.isnan(value) or "_" in text:
            raise ValueError(f"{cell[:40]!r} is not a number; leave the cell empty if it has no value")
        if math.isinf(value):
            raise ValueError(f"{cell[:40]!r} is not a finite number; leave the cell empty if it has no value")
        return value

    def _without_commas(self, text: str) -> str:
        if len(marks := self._decimal_marks) != 1:
            if _COMMA_NUMBER.fullmatch(text) or _GROUPED_NUMBER.fullmatch(text):
                raise ValueError(f"the comma in {text!r} could mark decimals or thousands; use decimal points alone")
        elif marks == {","}:
            return text.replace(",", ".")
        elif _GROUPED_NUMBER.fullmatch(text):
            return text.replace(",", "")
        return text

    @cached_property
    def _decimal_marks(self) -> set[str]:
        """The marks that the sheet uses beyond doubt: `1,234` alone does not tell."""
        marks: set[str] = set()
        for cell in chain.from_iterable(map(self.texts, range(len(self.header)))):
            if _GROUPED_NUMBER.fullmatch(cell):
                marks.update("." if "." in cell else "")
            elif _COMMA_NUMBER.fullmatch(cell):
                marks.add(",")
            elif _POINT_NUMBER.fullmatch(cell):
                marks.add(".")
        return marks


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())
