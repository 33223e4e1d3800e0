"""A CSV file or a workbook as a sheet, however people save it."""

import csv
import io
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_BODY_BYTES, MAX_TABLE_ROWS, MAX_UNPACKED_BYTES
from qcassay.core.readers.bulk_csv import read_in_bulk
from qcassay.core.readers.npz import archive_size
from qcassay.core.readers.sheet import Row, Sheet

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
MAX_CELLS = 20_000_000

_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 100_000
# A smaller table is read before pandas would have been imported.
_BULK_CELLS = 400_000


def read_sheet(path: Path, sheet: str | None = None) -> Sheet:
    _check_size(path.name, path.stat().st_size, MAX_BODY_BYTES)
    return parse_sheet(path.read_bytes(), path.name, sheet)


def parse_sheet(content: bytes, source: str, sheet: str | None = None) -> Sheet:
    """`source` is the file's name, whose suffix tells a workbook from text. A title above the header is skipped."""
    return (
        _workbook_sheet(content, source, sheet)
        if source.lower().endswith(WORKBOOK_SUFFIXES)
        else _text_sheet(content, source)
    )


def _sheet_of(rows: Iterator[Row], source: str) -> Sheet:
    header, body = _header_and_body(list(_filled(rows)), source)
    width = len(header.cells)
    _check_extent(source, len(body), len(body) * width)
    for line, cells in body:
        if len(cells) != width:
            if any(cells[width:]):
                cause = f"{len(cells)} cells, but the header has {width}; is a comma not quoted?"
                raise InputError(f"{source}, line {line}: {cause}")
            cells[:] = (cells + [""] * width)[:width]
    columns = [list(column) for column in zip(*(row.cells for row in body), strict=True)]
    return Sheet(source, header.cells, np.array([row.line for row in body]), columns.__getitem__)


def _filled(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(row.cells))


def _header_and_body(rows: list[Row], source: str) -> tuple[Row, list[Row]]:
    if not rows:
        raise InputError(f"{source} is empty")
    header, *body = rows[_header_position(rows) :]
    if not body:
        raise InputError(f"{source} has no rows below its header")
    return header, body


def _header_position(rows: list[Row]) -> int:
    """The first row that fills more than half as many cells as the rows of the table usually do."""
    counts = [sum(map(bool, row.cells)) for row in rows[:_SAMPLE_ROWS]]
    usual = sorted(counts)[len(counts) // 2]
    return next(index for index, count in enumerate(counts) if 2 * count > usual or count == usual == 1)


def _text_sheet(content: bytes, source: str) -> Sheet:
    text = unicodedata.normalize("NFC", content.decode("utf-8-sig", errors="replace"))
    if "\0" in text:
        raise InputError(f"{source} is not plain UTF-8 text; save it as 'CSV UTF-8' or as .xlsx")
    # The comma comes last, since it wins a tie falsely in a file with decimal commas.
    delimiter = max("\t;,", key=lambda candidate: _evenly_split_lines(text, candidate))
    cells = text.count(delimiter)
    _check_extent(source, max(map(text.count, "\r\n")) - _SAMPLE_ROWS, cells)
    if cells > _BULK_CELLS:
        start = text[:_SAMPLE_CHARACTERS].rpartition("\n")[0]
        sample = list(islice(_filled(_text_rows(start, delimiter, source)), _SAMPLE_ROWS))
        if len(sample) > 2 and (sheet := read_in_bulk(text, delimiter, source, *_header_and_body(sample, source))):
            return sheet
    return _sheet_of(_text_rows(text, delimiter, source), source)


def _text_rows(text: str, delimiter: str, source: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if not (reader.line_num == 1 and cells[:1] == ["sep="]) and not "".join(cells[:1]).startswith("```"):
                yield Row(reader.line_num, [cell.strip() for cell in cells])
    except csv.Error as error:
        raise InputError(f"{source}, line {reader.line_num}: {error}; is a quotation mark not closed?") from None


def _evenly_split_lines(text: str, delimiter: str) -> int:
    lines = text[:_SAMPLE_CHARACTERS].splitlines()[:_SAMPLE_ROWS]
    widths = Counter(map(len, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)))
    return max((count for width, count in widths.items() if width > 1), default=0)


def _workbook_sheet(content: bytes, source: str, name: str | None) -> Sheet:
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
    table = _sheet_of((Row(line, list(map(_cell_text, row))) for line, row in enumerate(cells, 1)), source)
    table = replace(table, sheets=tuple(workbook.sheet_names))
    if len(names) == 1:
        return table
    return replace(table, notes=(f"Of the {len(names)} sheets of {source}, the largest is read: {sheet.name}.",))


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
