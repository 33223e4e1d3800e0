"""One small adapter for each engine, behind one function.

An adapter's `solve(structure, method, gradient, files)` yields a level's name and its `Solution`: one pair, or one for
each step of the chain from HF to CCSD(T), each worked out only when it is asked for.
"""

import importlib
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from qcassay.core.calculation import Calculation
from qcassay.core.errors import CalculationError, QcassayError
from qcassay.core.flags import raised
from qcassay.core.structure import Structure, as_vectors
from qcassay.methods import Method
from qcassay.workers.engines.solution import AnomalyError, Solution

if TYPE_CHECKING:
    from qcassay.analysis.pairs.potential import PairPotential

_ADAPTERS = {"tblite": "gfn", "mopac": "mopac", "pyscf": "wavefunction", "pip": "surface"}


def calculate(
    structure: Structure, methods: Sequence[Method], gradient: bool = False, files: Mapping[str, Path] = {}
) -> list[Calculation]:
    """One calculation for each of `methods`, which are of one family. An engine's failure is a result, not an error.

    Each method is charged the CPU time that it would have taken alone.
    """
    first = methods[0]
    solve = _adapter("dft" if first.is_dft else _ADAPTERS[first.engine])
    done: dict[str, Calculation] = {}
    seconds, started = 0.0, time.process_time()
    try:
        first.check(structure)
        for level, solution in solve(structure, first, gradient, files):
            seconds += time.process_time() - started
            for method in methods:
                if method.level == level:
                    done[method.name] = _finish(structure, method, solution, seconds, gradient, files)
            if all(method.name in done for method in methods):
                break
            started = time.process_time()
    except Exception as error:
        seconds += time.process_time() - started
        return [done.get(method.name) or _failure(structure, method, error, seconds) for method in methods]
    return [done[method.name] for method in methods]


def _finish(
    structure: Structure, method: Method, solution: Solution, seconds: float, gradient: bool, files: Mapping[str, Path]
) -> Calculation:
    started = time.process_time() - seconds
    try:
        energy = float(solution.energy_hartree)
        slope = solution.gradient() if gradient else None
        if method.pair_potential:
            potential = _pair_potential(files[method.pair_potential])
            if potential.method != (plain := method.name.partition("+pp:")[0]):
                raise CalculationError(f"the pair potential was fitted for {potential.method}, not for {plain}")
            extra_energy, extra_slope = potential.energy_and_gradient(structure.symbols, structure.xyz)
            energy, slope = energy + float(extra_energy), None if slope is None else slope + extra_slope
        if not math.isfinite(energy if slope is None else energy + slope.sum()):
            raise CalculationError("the engine's result is not a finite number")
    except Exception as error:
        return _failure(structure, method, error, time.process_time() - started)
    return Calculation(
        method.name,
        structure.charge,
        solution.multiplicity,
        energy,
        time.process_time() - started,
        raised(_geometry(structure) | solution.measured),
        None,
        None if slope is None else as_vectors(slope),
        solution.provenance | method.settings,
    )


def _failure(structure: Structure, method: Method, error: Exception, seconds: float) -> Calculation:
    reason = str(error) if isinstance(error, QcassayError) else f"{type(error).__name__}: {error}"
    flags = raised(_geometry(structure) | (error.measured if isinstance(error, AnomalyError) else {}))
    return Calculation(method.name, structure.charge, structure.multiplicity, None, seconds, flags, reason)


def _geometry(structure: Structure) -> dict[str, float]:
    """Rounded, so that H2 at 0.74 Å is unflagged however it is turned."""
    return {"short_distance": round(structure.shortest_distance_angstrom, 5)}


@cache
def _adapter(name: str) -> Callable[..., Iterator[tuple[str, Solution]]]:
    return importlib.import_module(f"{__name__}.{name}").solve


@lru_cache(maxsize=16)
def _pair_potential(path: Path) -> "PairPotential":
    from qcassay.analysis.pairs.potential import load_pair_potential

    return load_pair_potential(path)
