"""A measured infrared spectrum: JCAMP-DX as instruments write it, a table, or two columns of text."""

import io
import re
import unicodedata
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_SPECTRUM_POINTS
from qcassay.core.readers.geometry import number
from qcassay.core.readers.spreadsheet import read_sheet
from qcassay.core.readers.structures import read_text
from qcassay.core.spectrum import MeasuredSpectrum
from qcassay.core.validation import validated

Floats = NDArray[np.float64]

_DATA_LINE = re.compile(r"""\s*"?[-+]?[.,]?\d[\d\s.,;"eEdD+−-]*""")
_TRANSMITTANCE = re.compile(r"transm|%\s*t\b|\bt\s*[(\[/]?\s*%")
_ABSORBANCE = re.compile(r"\babs|intensit|cross.section|extinction|km/mol")
_WAVENUMBER = re.compile(r"cm\W*1|cm⁻¹|1/cm|wave ?number")
# For each unit of wavelength, the wavenumber of a wave of length 1.
_WAVELENGTHS = {r"micromet|micron|[µμu]m\b": 1e4, r"nanomet|\bnm\b": 1e7}
_ABSCISSA = re.compile("|".join([_WAVENUMBER.pattern, *_WAVELENGTHS]))
_DARKEST = 1e-3


def read_spectrum(path: str | Path) -> MeasuredSpectrum:
    """Wavelengths become wavenumbers and transmittance becomes absorbance, as the file's header says."""
    path = Path(path)
    try:
        if not (columns := _named_columns(path)):
            text = unicodedata.normalize("NFKC", read_text(path))
            columns = _jcamp(text) if text.lstrip().upper().startswith("##TITLE") else _two_columns(text)
        x, y, header = columns
        if not 0 < len(x) <= MAX_SPECTRUM_POINTS:
            raise ValueError(
                f"it has {len(x):,} points; a spectrum has 1 to {MAX_SPECTRUM_POINTS:,}, as two numbers each"
            )
        x, y = _wavenumbers(x, header.lower()), _absorbances(y, header.lower())
        order = np.argsort(x)
        return validated(MeasuredSpectrum, {"wavenumbers_cm1": x[order].tolist(), "absorbances": y[order].tolist()})
    except (ValueError, InputError) as error:
        raise InputError(f"{path.name} cannot be read as a spectrum: {error}") from None


def _jcamp(text: str) -> tuple[Floats, Floats, str]:
    import jcamp

    try:
        with redirect_stdout(io.StringIO()):  # It prints its doubts.
            block = jcamp.read(text.splitlines())
    except (KeyError, IndexError, TypeError, ArithmeticError) as error:
        raise ValueError(f"its JCAMP-DX records are not whole ({error})") from None
    block = next((each for each in block.get("children", ()) if len(each["x"])), block)
    if len(block["x"]) != len(block["y"]):
        raise ValueError(f"it promises {len(block['x']):,} points and has {len(block['y']):,}; is it cut short?")
    return block["x"], block["y"], f"{block.get('xunits', '')} {block.get('yunits', '')}"


def _named_columns(path: Path) -> tuple[Floats, Floats, str] | None:
    """Of a table whose header names the wavenumber or the wavelength. Rows with an empty cell are gaps."""
    try:
        sheet = read_sheet(path)
    except InputError:
        return None
    names = [name.lower() for name in sheet.header]
    # A setting such as "resolution, 4 cm-1" is no header, and nor is a title of JCAMP-DX.
    across = [k for k, name in enumerate(names) if _ABSCISSA.search(name) and not name[0].isdigit()]
    if not across or len(names) < 2 or names[0].startswith("##"):
        return None
    others = [k for k in range(len(names)) if k != across[0] and not sheet.is_text(k)]
    named = [k for k in others if _TRANSMITTANCE.search(names[k]) or _ABSORBANCE.search(names[k])]
    if len(heights := named or others) != 1:
        raise ValueError(f"it needs one column of absorbances or transmittances, and has {len(heights)}")
    x, y = sheet.numbers(across[0]), sheet.numbers(heights[0])
    known = ~np.isnan(x + y)
    return x[known], y[known], f"{names[across[0]]} {names[heights[0]]}"


def _two_columns(text: str) -> tuple[Floats, Floats, str]:
    """As instruments write them, perhaps with lines of settings before and after."""
    lines = text.splitlines()
    places = [k for k, line in enumerate(lines) if _DATA_LINE.fullmatch(line)] or [0, -1]
    rows = []
    for line_number, line in enumerate(lines[places[0] : places[-1] + 1], places[0] + 1):
        # A comma marks decimals only where something else parts the columns.
        parted = re.search(r'[;\s]|","', line.strip())
        if words := re.findall(r'[^;\s",]+(?:,\d[^;\s",]*)?' if parted else r'[^",]+', line.strip()):
            if len(words) != 2 or not _DATA_LINE.fullmatch(line):
                raise ValueError(f"line {line_number}, {line.strip()!r:.40}, is not a wavenumber and one intensity")
            rows.append([number(word) for word in words])
    x, y = np.reshape(rows, (-1, 2)).T
    return x, y, " ".join(lines[: places[0]])


def _wavenumbers(x: Floats, header: str) -> Floats:
    factors = [factor for unit, factor in _WAVELENGTHS.items() if re.search(unit, header)]
    return factors[0] / np.maximum(x, 1e-9) if factors and not _WAVENUMBER.search(header) else x


def _absorbances(y: Floats, header: str) -> Floats:
    """Where the header names both or neither, the baseline tells: a transmittance's lies at the top."""
    named = bool(_TRANSMITTANCE.search(header)), bool(_ABSORBANCE.search(header))
    is_transmittance = named[0] if named[0] != named[1] else len(y) > 100 and 2 * np.median(y) > y.min() + y.max()
    return -np.log10(np.maximum(y / y.max(), _DARKEST)) if is_transmittance and y.max() > 0 else y
