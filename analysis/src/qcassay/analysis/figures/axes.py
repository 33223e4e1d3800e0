"""An axis, as Vega's scale and its guide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qcassay.analysis.figures.labels import short_names

Spec = dict[str, Any]


@dataclass(frozen=True)
class Axis:
    """`title` carries the unit. With `names` the axis is a list, and a coordinate is a place in it, from the top."""

    title: str
    domain: tuple[float, float] | None = None
    log: bool = False
    names: Sequence[str] = ()
    integers: bool = False

    def fitted(self, values: list[float | None], margin: float, from_zero: bool) -> "Axis":
        """With a domain that holds the values, and a share of its length to spare, unless it has one."""
        if self.domain or self.names:
            return self
        shown = [value for value in values if value is not None and (value > 0 or not self.log)] or [1]
        low, high = self._linear([min(shown), max(shown)])
        spare = margin * (high - low) if high > low else max(abs(high) / 10, 0.5)
        low, high = (10 ** (low - spare), 10 ** (high + spare)) if self.log else (low - spare, high + spare)
        if from_zero:
            low, high = (0.5, high) if self.log else (0, (1 + margin) * max(shown))
        return Axis(self.title, (float(low), float(high)), self.log, integers=self.integers)

    def shares(self, values: ArrayLike) -> NDArray[np.float64]:
        """How far along the domain each value lies, from 0 to 1."""
        low, high = self._linear(self.domain or ())
        return (self._linear(values) - low) / (high - low)

    def scales(self, name: str, whole_names: bool = False) -> list[Spec]:
        scale = {"name": name, "range": "width" if name == "x" else "height"}
        if self.names:
            places = list(range(len(self.names)))
            names = list(self.names) if whole_names else short_names(self.names)
            return [
                scale | {"type": "point", "domain": places, "padding": 0.6},
                {"name": "names", "type": "ordinal", "domain": places, "range": names},
            ]
        return [scale | {"type": "log" if self.log else "linear", "domain": self.domain, "zero": False}]

    def guide(self, name: str) -> Spec:
        guide: Spec = {"scale": name, "orient": "bottom" if name == "x" else "left", "title": self.title}
        if self.names:
            return guide | {"encode": {"labels": {"update": {"text": {"scale": "names", "field": "value"}}}}}
        if self.log and self.domain:
            low, high = self._linear(self.domain)
            steps = (1,) if high - low > 2.5 else (1, 2, 5)
            ticks = [step * 10.0**power for power in range(math.floor(low), math.ceil(high)) for step in steps]
            return guide | {"values": [tick for tick in ticks if tick >= 1 or not self.integers], "format": ",~r"}
        if self.integers and self.domain and self.domain[1] - self.domain[0] < 6:
            return guide | {"values": list(range(math.ceil(self.domain[0]), int(self.domain[1]) + 1)), "format": ",d"}
        return guide | {"tickCount": {"signal": "min(ceil(width / 80), 7)" if name == "x" else "ceil(height / 55)"}}

    def _linear(self, values: ArrayLike) -> NDArray[np.float64]:
        array = np.asarray(values, float)
        return np.log10(array) if self.log else array
