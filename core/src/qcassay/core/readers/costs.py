"""Methods' costs in CPU seconds: a column of timings for each method, or a row with its name and its time."""

import re
from difflib import get_close_matches

import numpy as np

from qcassay.core.errors import InputError
from qcassay.core.readers.footers import without_footer
from qcassay.core.readers.sheet import Sheet, plain_name
from qcassay.core.validation import suggestion


def read_costs(sheet: Sheet, methods: list[str], aliases: dict[str, str]) -> tuple[dict[str, float], list[str]]:
    """The mean seconds for one task of each method that has a cost, and notes on those that have none.

    Names match whatever their letter case and hyphens. Any other match is only suggested, since CCSD is not CCSD(T).
    """
    costs = _mean_seconds(sheet)
    names = {_key(name): name for name in costs}
    aliases = {_key(method): name for method, name in aliases.items()}
    for name in aliases.values():
        if _key(name) not in names:
            raise InputError(f"{sheet.source} has no cost for {name!r}{suggestion(name, costs)}")
    keys = {method: _key(aliases.get(_key(method), method)) for method in methods}
    found = {method: costs.get(method, costs[names[key]]) for method, key in keys.items() if key in names}
    if not found:
        hint = (
            f"it names {', '.join(costs)}" if any(costs) else "it needs a row for each, with its name and CPU seconds"
        )
        raise InputError(f"{sheet.source} has costs for none of the methods; {hint}")
    if not (missing := [method for method in methods if method not in found]):
        return found, []
    spare = [key for key in names if key not in keys.values()]
    guesses = [f"{method}={names[key]}" for method in missing for key in get_close_matches(keys[method], spare, n=1)]
    hint = f" If these are the same methods, set cost names to {','.join(guesses)}" if guesses else ""
    return found, [f"{sheet.source} has no cost for {', '.join(missing)}, so the hull and plans leave them out.{hint}"]


def _mean_seconds(sheet: Sheet) -> dict[str, float]:
    labels = [column for column in range(len(sheet.header)) if sheet.is_text(column)]
    sheet = without_footer(sheet, labels)[0]
    columns = {column: sheet.numbers(column) for column in range(len(sheet.header)) if column not in labels}
    columns = {column: seconds for column, seconds in columns.items() if not np.isnan(seconds).all()}
    for column, seconds in columns.items():
        if (seconds < 0).any():
            raise sheet.error(int(np.argmax(seconds < 0)), f"column {sheet.header[column]!r} is negative")
    name_column = sheet.find("method", "model", "functional")
    if name_column is None and not (len(labels) == len(columns) == 1):
        return {sheet.header[column]: float(np.nanmean(seconds)) for column, seconds in columns.items()}
    time_column = next(iter(columns)) if len(columns) == 1 else sheet.column("cpu_seconds", "seconds", "time", "cost")
    if re.search(r"(?<![a-z])(h|hours?|min|minutes|ms|days)(?![a-z])", sheet.header[time_column].lower()):
        raise InputError(f"{sheet.source}: column {sheet.header[time_column]!r} must be converted to seconds")
    seconds = sheet.numbers(time_column)
    timed = ~np.isnan(seconds)
    cells = sheet.texts(labels[0] if name_column is None else name_column)
    names, index = np.unique(np.array(cells)[timed], return_inverse=True)
    return dict(zip(names.tolist(), (np.bincount(index, seconds[timed]) / np.bincount(index)).tolist(), strict=True))


def _key(name: str) -> str:
    return plain_name(name).replace("ω", "w")
