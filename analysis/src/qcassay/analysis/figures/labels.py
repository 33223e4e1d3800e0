"""Where to write the names of points. Vega's own label layout needs a canvas, which only a browser has."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_LETTER, _LINE, _GAP = 6.0, 13, 8
_LONGEST = 170


def place_labels(
    x: NDArray[np.float64], y: NDArray[np.float64], texts: Sequence[str], width: float, height: float
) -> list[tuple[float, float] | None]:
    """The offset of each text's middle from its point, in pixels, or None where it has no room. Earlier ones win."""
    taken = [(px, py, 8.0, 8.0) for px, py in zip(x.tolist(), y.tolist(), strict=True)]
    offsets: list[tuple[float, float] | None] = []
    for (px, py, _, _), text in zip(list(taken), texts, strict=True):
        length = min(_LETTER * len(text), _LONGEST)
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
