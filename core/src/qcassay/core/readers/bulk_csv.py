"""The body of a large CSV file, through pandas. What pandas cannot read as we would is left to be read row by row."""

import io
import re
from functools import cache
from typing import Any

import numpy as np

from qcassay.core.readers.sheet import NO_VALUE, Row, Sheet

_FRACTION = re.compile(r"[-+]?(?:\d*\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)")
_NO_VALUE_SPELLINGS = ["NaN", *(spelt for word in NO_VALUE for spelt in (word, word.upper(), word.capitalize()))]


def read_in_bulk(text: str, delimiter: str, source: str, header: Row, sample: list[Row]) -> Sheet | None:
    """None for a file with too many cells in a row, or line breaks within cells. `sample` is its first rows."""
    import pandas as pd

    width = len(header.cells)
    if any(len(row.cells) > width for row in sample):
        return None
    content = text.encode()
    # Whole numbers are as often labels, whose spelling matters.
    numeric = {column for row in sample for column, cell in enumerate(row.cells) if _FRACTION.fullmatch(cell)}

    def read(**options: Any) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(content),
            sep=delimiter,
            names=range(width),
            skiprows=header.line,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            low_memory=False,
            **options,
        )

    try:
        frame = read(
            dtype={column: object for column in range(width) if column not in numeric},
            na_values=dict.fromkeys(numeric, _NO_VALUE_SPELLINGS),
        )
    except pd.errors.ParserError:
        return None
    if len(frame) != text.count("\n") + (not text.endswith("\n")) - header.line:
        return None
    floats = {column: frame[column].to_numpy() for column in numeric if frame[column].dtype == float}
    parsed = {column: values for column, values in floats.items() if not np.isinf(values).any()}
    as_text = cache(lambda: read(dtype=object))

    @cache
    def cells(column: int) -> list[str]:
        return list(map(str.strip, (as_text() if column in numeric else frame)[column].fillna("").tolist()))

    filled = np.any([np.zeros(len(frame), bool), *(~np.isnan(values) for values in parsed.values())], axis=0)
    for row in np.flatnonzero(~filled).tolist():
        filled[row] = any(cells(column)[row] for column in range(width) if column not in parsed)
    rows = np.flatnonzero(filled)

    @cache
    def texts(column: int) -> list[str]:
        return cells(column) if filled.all() else np.array(cells(column), dtype=object)[rows].tolist()

    kept = {column: values[rows] for column, values in parsed.items()}
    return Sheet(source, header.cells, header.line + 1 + rows, texts, kept)
