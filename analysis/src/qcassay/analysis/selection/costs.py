"""CPU time on structures that have not been run, from the time on those that have."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from ase.data import chemical_symbols

from qcassay.analysis.selection.error_models import Floats
from qcassay.analysis.selection.sample import TAIL
from qcassay.analysis.selection.wording import cpu_time
from qcassay.core.results import Results
from qcassay.core.structure import Structure
from qcassay.methods.names import SHIFT, MethodName, uncorrected
from qcassay.methods.parsing import rough_cost

# What the cost is taken to depend on: the atoms, the charge and the multiplicity. The geometry is left out.
Kind = tuple[tuple[str, ...], int, int | None]

_PILOT_SIZES = (4, 24)
_REPLICATES = 1000


@dataclass(frozen=True)
class Quote:
    """For the whole study, the pilot included. `methods` gives each method's CPU seconds."""

    cpu_seconds: float
    interval_cpu_seconds: tuple[float, float]
    methods: dict[str, float]
    structures: int
    pilot_structures: int
    pilot_cpu_seconds: float
    recommendation: str


def kind_of(structure: Structure) -> Kind:
    return tuple(sorted(structure.symbols)), structure.charge, structure.multiplicity


def choose_pilot(structures: Sequence[Structure], methods: Iterable[str]) -> list[int]:
    """The places of about a tenth of the structures, spread over their sizes and leaning to the costly ones."""
    kinds = list(map(kind_of, structures))
    sizes = np.sum([_rough_seconds(method, kinds) for method in methods], axis=0)
    shuffled = np.random.default_rng(0).permutation(len(kinds))
    order = shuffled[np.argsort(sizes[shuffled], kind="stable")]
    count = int(np.clip(len(kinds) // 10, *_PILOT_SIZES))
    reach = np.cumsum(np.sqrt(sizes[order]))
    return np.unique(order[np.searchsorted(reach, (np.arange(count) + 0.5) / count * reach[-1])]).tolist()


def estimate_seconds(known: Results, method: str, kinds: Sequence[Kind]) -> Floats:
    """The CPU seconds of a method on each of these kinds of structure. A correction adds nothing to speak of."""
    unshifted = str(MethodName.split(method).without(SHIFT))
    method = next(name for name in (method, unshifted, uncorrected(method)) if name in known.methods)
    column = known.methods.index(method)
    timed = known.failed[:, column] | ~np.isnan(known.energies_hartree[:, column])
    rough = _rough_seconds(method, _kinds(known))[timed]
    return _extrapolate(rough, known.cpu_seconds[timed, column][None], _rough_seconds(method, kinds))[0]


def quote(pilot: Results, census: Counter[Kind]) -> Quote:
    """The cost of a study with so many structures of each kind. The interval is a bootstrap of the pilot."""
    counts, size = np.array(list(census.values())), len(pilot.cpu_seconds)
    draws = np.vstack([np.arange(size), np.random.default_rng(0).integers(size, size=(_REPLICATES, size))])
    totals = {}
    for method, seconds in zip(pilot.methods, pilot.cpu_seconds.T, strict=True):
        rough = _rough_seconds(method, _kinds(pilot))
        totals[method] = _extrapolate(rough[draws], seconds[draws], _rough_seconds(method, list(census))) @ counts
    total, *replicates = np.sum(list(totals.values()), axis=0).tolist()
    low, high = np.quantile(replicates, [TAIL, 1 - TAIL]).tolist()
    methods = {method: float(values[0]) for method, values in totals.items()}
    costliest = max(methods, key=methods.__getitem__)
    return Quote(
        total,
        (low, high),
        methods,
        int(counts.sum()),
        size,
        float(pilot.cpu_seconds.sum()),
        f"The study should take {cpu_time(total)} ({cpu_time(low)} to {cpu_time(high)}), "
        f"of which {costliest} takes {cpu_time(methods[costliest])}.",
    )


def _extrapolate(rough: Floats, seconds: Floats, new_rough: Floats) -> Floats:
    """Seconds as a power of the rough estimate, scaled to the measured total; one fit for each row of `seconds`.

    The power is drawn towards 1, which decides it where the known structures are all of a size.
    """
    x, y = np.log(rough), np.log(np.maximum(seconds, 1e-6))
    x = x - x.mean(axis=-1, keepdims=True)
    power = ((np.sum(x * y, axis=-1) + 0.25) / (np.sum(x * x, axis=-1) + 0.25)).clip(0, 3)[:, None]
    return new_rough**power * seconds.sum(axis=-1, keepdims=True) / np.sum(rough**power, axis=-1, keepdims=True)


def _kinds(results: Results) -> list[Kind]:
    arrays = results.structures
    symbols, ends = np.array(chemical_symbols, object)[arrays.numbers].tolist(), arrays.offsets.tolist()
    return [
        (tuple(sorted(symbols[a:b])), q, None) for a, b, q in zip(ends, ends[1:], arrays.charges.tolist(), strict=False)
    ]


def _rough_seconds(method: str, kinds: Sequence[Kind]) -> Floats:
    rough = {kind: rough_cost(method, Structure(kind[0], (), *kind[1:])).cpu_seconds for kind in set(kinds)}
    return np.array([rough[kind] for kind in kinds])
