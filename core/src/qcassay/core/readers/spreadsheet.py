"""Rows and numbers from a CSV file or a workbook, as people save them. Every fault names the file and the line."""

import csv
import io
import math
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_BODY_BYTES, MAX_TABLE_ROWS, MAX_UNPACKED_BYTES
from qcassay.core.readers.npz import archive_size
from qcassay.core.validation import suggestion

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_CELLS = 20_000_000

_NO_VALUE = {"", "-", "--", "–", "—", "na", "n/a", "n.a.", "nan", "none", "null", "failed", "#n/a", "#value!", "#num!"}
_SIGNS_AND_SPACES = str.maketrans({"−": "-", "–": "-", "\u00a0": None, "\u202f": None, "\u2009": None})
_COMMA_NUMBER = re.compile(r"[-+−]?\d+,\d+([eE][-+]?\d+)?")
_GROUPED_NUMBER = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_POINT_NUMBER = re.compile(r"[-+−]?\d*\.\d+([eE][-+]?\d+)?")
_SAMPLE_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]


@dataclass(frozen=True)
class Sheet:
    """Every row has as many cells as the header. Cells are stripped, and empty rows are left out."""

    source: str
    header: list[str]
    rows: list[Row]

    def error(self, row: Row, cause: str) -> InputError:
        return InputError(f"{self.source}, line {row.line}: {cause}")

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

    def number(self, row: Row, column: int) -> float:
        """A finite number, or NaN for a cell that is empty or says so (`n/a`, `NaN`, `-`)."""
        try:
            return self.parse(row.cells[column])
        except ValueError as error:
            raise self.error(row, f"column {self.header[column]!r}: {error}") from None

    def texts(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def numbers(self, column: int) -> NDArray[np.float64]:
        """`number` for a whole column."""
        cells = self.texts(column)
        # Most columns are plain, and those are read five times as fast without the checks on each cell.
        with suppress(ValueError):
            values = np.array([float(cell or "nan") for cell in cells])
            if not np.isinf(values).any() and "_" not in "".join(cells):
                return values
        return np.array([self.number(row, column) for row in self.rows])

    def parse(self, cell: str) -> float:
        """As `number`, but raises a `ValueError` with no place."""
        if cell.lower() in _NO_VALUE:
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
        for cell in chain.from_iterable(row.cells for row in self.rows):
            if _GROUPED_NUMBER.fullmatch(cell):
                marks.update("." if "." in cell else "")
            elif _COMMA_NUMBER.fullmatch(cell):
                marks.add(",")
            elif _POINT_NUMBER.fullmatch(cell):
                marks.add(".")
        return marks


def read_sheet(path: Path, sheet: str | None = None) -> Sheet:
    _check_size(path.name, path.stat().st_size, MAX_BODY_BYTES)
    return parse_sheet(path.read_bytes(), path.name, sheet)


def parse_sheet(content: bytes, source: str, sheet: str | None = None) -> Sheet:
    """`source` is the file's name, whose suffix tells a workbook from text. A title above the header is skipped."""
    is_workbook = source.lower().endswith(WORKBOOK_SUFFIXES)
    rows = _workbook_rows(content, source, sheet) if is_workbook else _text_rows(content, source)
    if not (filled := [row for row in rows if any(row.cells)]):
        raise InputError(f"{source} is empty")
    start = _header_position(filled)
    result = Sheet(source, filled[start].cells, filled[start + 1 :])
    _check_extent(source, len(result.rows), len(result.rows) * len(result.header))
    if not result.rows:
        raise InputError(f"{source} has no rows below its header")
    width = len(result.header)
    for row in result.rows:
        if len(row.cells) != width:
            if any(row.cells[width:]):
                raise result.error(row, f"{len(row.cells)} cells, but the header has {width}; is a comma not quoted?")
            row.cells[:] = (row.cells + [""] * width)[:width]
    return result


def _header_position(rows: list[Row]) -> int:
    """The first row that fills more than half as many cells as the rows of the table usually do."""
    counts = [sum(map(bool, row.cells)) for row in rows[:_SAMPLE_ROWS]]
    usual = sorted(counts)[len(counts) // 2]
    return next(index for index, count in enumerate(counts) if 2 * count > usual or count == usual == 1)


def _text_rows(content: bytes, source: str) -> Iterator[Row]:
    text = unicodedata.normalize("NFC", content.decode("utf-8-sig", errors="replace"))
    if "\0" in text:
        raise InputError(f"{source} is not plain UTF-8 text; save it as 'CSV UTF-8' or as .xlsx")
    # The comma comes last, since it wins a tie falsely in a file with decimal commas.
    delimiter = max("\t;,", key=lambda candidate: _evenly_split_lines(text, candidate))
    _check_extent(source, max(map(text.count, "\r\n")) - _SAMPLE_ROWS, text.count(delimiter))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if not (reader.line_num == 1 and cells[:1] == ["sep="]) and not "".join(cells[:1]).startswith("```"):
                yield Row(reader.line_num, [cell.strip() for cell in cells])
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}; is a quotation mark not closed?") from None


def _evenly_split_lines(text: str, delimiter: str) -> int:
    lines = text[:100_000].splitlines()[:_SAMPLE_ROWS]
    widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _workbook_rows(content: bytes, source: str, name: str | None) -> Iterable[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _check_size(f"{source}, unpacked,", archive_size(zipfile.ZipFile(io.BytesIO(content))), MAX_UNPACKED_BYTES)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if name is not None and name not in workbook.sheet_names:
            raise InputError(f"{source} has no sheet {name!r}; its sheets are {', '.join(workbook.sheet_names)}")
        names = workbook.sheet_names if name is None else [name]
        sheets = (workbook.get_sheet_by_name(each, load_merged_cells=False) for each in names)
        # A cover sheet is smaller than the table that it describes.
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        rows, columns = sheet.total_height + 1, sheet.total_width + 1
        _check_extent(source, rows - _SAMPLE_ROWS, rows * columns)
        cells = sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{source} cannot be read as a workbook: {error}") from None
    return (Row(line, list(map(_cell_text, row))) for line, row in enumerate(cells, 1))


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return unicodedata.normalize("NFC", str(value)).strip()


def _check_extent(source: str, rows: int, cells: int) -> None:
    if rows > MAX_TABLE_ROWS or cells > MAX_CELLS:
        raise InputError(f"{source} spans more than the limit of {MAX_TABLE_ROWS:,} rows or {MAX_CELLS:,} cells")


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{what} is {size / 2**20:,.0f} MiB; the limit is {limit / 2**20:,.0f} MiB")


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())
