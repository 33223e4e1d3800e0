"""Where to write the names of points. Vega's own label layout needs a canvas, which only a browser has."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LETTER_PIXELS = 6.0
_LINE, _GAP = 13, 8
_LONGEST, _KEPT_AT_AN_END = 27, 8


def short_names(names: Sequence[str]) -> list[str]:
    """Each fits a label, and no two are alike. The ids of pair potentials and surfaces are cut first."""
    short = [_without_middle(re.sub(r"(:[0-9a-f]{4})[0-9a-f]{12}", r"\1…", name)) for name in names]
    for alike in _repeated(short):
        words = {place: re.findall(r"[^\W_]+", names[place]) for place, name in enumerate(short) if name == alike}
        shared = set.intersection(*map(set, words.values()))
        for place, own in words.items():
            telling = " ".join(word for word in own if word not in shared)
            short[place] = _without_middle(f"{names[place][:_KEPT_AT_AN_END]}…{telling}")
    still_alike = _repeated(short)
    return [f"{name} #{number}" if name in still_alike else name for number, name in enumerate(short, 1)]


def _repeated(names: list[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _without_middle(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - _KEPT_AT_AN_END - 1]}…{name[-_KEPT_AT_AN_END:]}"


def place_labels(
    x: NDArray[np.float64], y: NDArray[np.float64], texts: Sequence[str], width: float, height: float
) -> list[tuple[float, float] | None]:
    """The offset of each text's middle from its point, in pixels, or None where it has no room. Earlier ones win."""
    taken = [(px, py, 8.0, 8.0) for px, py in zip(x.tolist(), y.tolist(), strict=True)]
    offsets: list[tuple[float, float] | None] = []
    for (px, py, _, _), text in zip(list(taken), texts, strict=True):
        length = LETTER_PIXELS * len(text)
        beside, near = length / 2 + _GAP, length / 2 - 2
        places = [(beside, 0), (-beside, 0), *((dx, dy) for dy in (-_LINE, _LINE) for dx in (0, -near, near))]
        free = (
            (dx, dy)
            for dx, dy in places
            if length / 2 <= px + dx <= width - length / 2
            and 0 <= py + dy <= height - _LINE / 2
            and all(
                2 * abs(px + dx - tx) > length + tw or 2 * abs(py + dy - ty) > _LINE + th for tx, ty, tw, th in taken
            )
        )
        offsets.append(offset := next(free, None))
        if offset:
            taken.append((px + offset[0], py + offset[1], length, _LINE - 1))
    return offsets


def anchor(offset: tuple[float, float] | None) -> dict[str, float | str]:
    """As Vega's channels. A text beside its point is held by its near end, since its length is only a guess."""
    dx, dy = offset or (0, 0)
    if dx and not dy:
        return {"opacity": 1, "dx": _GAP if dx > 0 else -_GAP, "dy": 0, "align": "left" if dx > 0 else "right"}
    return {"opacity": int(offset is not None), "dx": dx, "dy": dy, "align": "center"}
