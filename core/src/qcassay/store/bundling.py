"""Cuts the calculations that a study still needs into bundles, and puts them in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcassay.core.structure import Structure
from qcassay.methods import Method
from qcassay.methods.method import joint_cost, sharing_work

_TARGET_SECONDS = 30.0
# A Firework costs some tens of milliseconds; below this size, sharing a study among more workers gains nothing.
_SHORTEST_SECONDS = 0.5
_FEWEST_BUNDLES = 64
# Status sums over a study's bundles. Workers hand a long bundle back in turns, so a huge study may have long ones.
_MOST_BUNDLES = 8000
_MOST_STRUCTURES = 1000


@dataclass(frozen=True)
class Cut:
    """`rows` index the structures and `columns` the methods, which share work."""

    rows: NDArray[np.intp]
    columns: list[int]
    rough_seconds: float
    memory_mb: float
    position: float


def cut_bundles(
    structures: Sequence[Structure], methods: Sequence[Method], needed: NDArray[np.bool_], order: NDArray[np.intp]
) -> list[Cut]:
    """`needed` is (structures, methods). All methods go through the structures in `order` and in step, so a study can
    be ranked before it ends."""
    kinds: dict[object, int] = {}
    kind_of = np.array([kinds.setdefault((s.symbols, s.charge, s.multiplicity), len(kinds)) for s in structures])
    examples = [structures[row] for row in np.unique(kind_of, return_index=True)[1]]

    loads = []
    for columns in sharing_work(methods):
        rows = order[needed[order[:, None], columns].any(axis=1)]
        together = [methods[column] for column in columns]
        seconds, memory = np.array([joint_cost(together, example) for example in examples]).T
        loads.append((rows, columns, seconds[kind_of[rows]], memory[kind_of[rows]]))

    total = sum(seconds.sum() for _, _, seconds, _ in loads)
    target = max(min(total / _FEWEST_BUNDLES, _TARGET_SECONDS), total / _MOST_BUNDLES, _SHORTEST_SECONDS)
    return sorted((cut for load in loads for cut in _cut_family(*load, target)), key=lambda cut: cut.position)


def _cut_family(
    rows: NDArray[np.intp], columns: list[int], seconds: NDArray[np.float64], memory: NDArray[np.float64], target: float
) -> Iterator[Cut]:
    # One large structure must not keep small nodes from the small structures beside it.
    memory_class = np.ceil(np.log2(np.maximum(memory / 1024, 1)))
    for members in (np.flatnonzero(memory_class == value) for value in np.unique(memory_class)):
        shares = np.maximum(seconds[members] / target, 1 / _MOST_STRUCTURES)
        bundle_of = (np.cumsum(shares) - shares).astype(int)
        for part in np.split(members, np.flatnonzero(np.diff(bundle_of)) + 1):
            yield Cut(rows[part], columns, float(seconds[part].sum()), float(memory[part].max()), part[0] / len(rows))
