"""From methods to calculations: the engine calls that they need, each made once, and then their sums."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from qcassay.core.calculation import Calculation, Properties, Property
from qcassay.core.cpu_time import cpu_time
from qcassay.core.errors import CalculationError, InputError, QcassayError
from qcassay.core.flags import raised
from qcassay.core.structure import Structure, as_vectors
from qcassay.methods.engine import Files, Model
from qcassay.methods.method import Method
from qcassay.methods.registry import installed
from qcassay.methods.solution import AnomalyError, Solution
from qcassay.methods.sums import Parts, add_up, summands

Clock = Callable[[], float]
# Where a failure came from, if not from the calculation itself. It is the `cause` in the failure's provenance.
Cause = Literal["node", "memory", "time"]


class Call(NamedTuple):
    """What one `Engine.solve` is given. The models are of one family, each after those that it builds on."""

    structure: Structure
    models: tuple[Model, ...]
    properties: Properties
    files: Files


def calculate(
    structure: Structure, methods: Sequence[Method], properties: Iterable[Property] = (), files: Files = {}
) -> list[Calculation]:
    """One calculation for each method, in this process. An engine's failure is a result, not an error.

    Each method is charged the CPU time that it would have taken alone.
    """
    calls = calls_for(structure, methods, frozenset(properties), files)
    parts = as_parts(calls, [complete(call, attempt) for call in calls])
    return [add_up(method, structure, parts) for method in methods]


def calls_for(
    structure: Structure, methods: Iterable[Method], properties: Properties, files: Files, known: Parts = {}
) -> list[Call]:
    families: dict[tuple[Structure, str], dict[str, Model]] = {}
    for method in methods:
        for part, model in _needs(method, structure):
            if (part, model.name) not in known:
                families.setdefault((part, model.family), {})[model.name] = model
    return [
        Call(part, tuple(sorted(models.values(), key=lambda model: len(model.builds_on))), properties, files)
        for (part, _), models in families.items()
    ]


def _needs(method: Method, structure: Structure) -> list[tuple[Structure, Model]]:
    if not method.is_sum:
        return [(structure, method.models[0])]
    try:
        return [(term.view.structure, term.model) for term in summands(method, structure)]
    except InputError:
        # Its sum will fail with the cause.
        return []


def as_parts(calls: Iterable[Call], results: Iterable[list[Calculation]]) -> dict[tuple[Structure, str], Calculation]:
    return {
        (call.structure, each.method): each for call, result in zip(calls, results, strict=False) for each in result
    }


def complete(call: Call, run: Callable[[Call], Iterable[Calculation]]) -> list[Calculation]:
    """Attempts until every model has a result. A model that builds on a failed one fails with it, untried."""
    done = list(run(call))
    if len(done) == len(call.models):
        return done
    failed, *rest = call.models[len(done) - 1 :]
    done += [replace(done[-1], method=model.name) for model in rest if model.includes(failed)]
    others = tuple(model for model in rest if not model.includes(failed))
    return done + complete(call._replace(models=others), run) if others else done


def attempt(call: Call, clock: Clock = cpu_time) -> Iterator[Calculation]:
    """The models' calculations in order, up to the first that fails."""
    structure, engine = call.structure, installed().engines[call.models[0].engine]
    shown = call.structure if engine.has_basis else call.structure.without_ghosts()
    solutions = None
    for model in call.models:
        started = clock()
        try:
            engine.check(model, shown)
            engine.prepare(model)
            started = clock()
            solutions = solutions or iter(engine.solve(shown, *call[1:]))
            solution = next(solutions)
            started -= solution.extra_seconds
            gradient, dipole = _properties(solution, call.properties & model.properties, len(shown.symbols))
            if gradient is not None and shown is not structure:
                gradient, on_real = np.zeros((len(structure.symbols), 3)), gradient
                gradient[structure.real_atoms] = on_real
        except Exception as error:
            yield _failure(structure, model, error, clock() - started)
            return
        yield Calculation(
            method=model.name,
            charge=structure.charge,
            multiplicity=solution.multiplicity,
            energy_hartree=float(solution.energy_hartree),
            cpu_seconds=clock() - started,
            flags=raised(_geometry(structure) | solution.measured),
            gradient_hartree_per_angstrom=None if gradient is None else as_vectors(gradient),
            dipole_debye=None if dipole is None else as_vectors([dipole])[0],
            provenance=solution.provenance | model.settings,
        )


def _properties(solution: Solution, wanted: Properties, atoms: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The gradient and the dipole, where they are wanted. Also checks that the energy is a number."""
    gradient = np.reshape(solution.gradient(), (atoms, 3)) if "gradient" in wanted and solution.gradient else None
    dipole = np.reshape(solution.dipole(), 3) if "dipole" in wanted and solution.dipole else None
    if "gradient" in wanted and gradient is None:
        raise CalculationError("the engine gave no gradient")
    if not math.isfinite(solution.energy_hartree + sum(each.sum() for each in (gradient, dipole) if each is not None)):
        raise CalculationError("the engine's result is not a finite number")
    return gradient, dipole


def _failure(structure: Structure, model: Model, error: Exception, seconds: float) -> Calculation:
    reason = str(error) if isinstance(error, QcassayError) else f"{type(error).__name__}: {error}"
    flags = raised(_geometry(structure) | (error.measured if isinstance(error, AnomalyError) else {}))
    return replace(failed_through(_cause(model, error), model, structure, reason, seconds), flags=flags)


def failed_through(cause: Cause | None, model: Model, structure: Structure, reason: str, seconds: float) -> Calculation:
    failure = Calculation.failed(model.name, structure, reason, seconds)
    return replace(failure, provenance={"cause": cause}) if cause else failure


def _cause(model: Model, error: Exception) -> Cause | None:
    if isinstance(error, MemoryError):
        return "memory"
    # No probe can clear the node of an unforeseen error in an engine that has none.
    is_unproven = installed().engines[model.engine].probe is None and not isinstance(error, QcassayError)
    return "node" if is_unproven or isinstance(error, OSError | ImportError) else None


def _geometry(structure: Structure) -> dict[str, float]:
    """Rounded, so that H2 at 0.74 Å is unflagged however it is turned."""
    return {"short_distance": round(structure.without_ghosts().shortest_distance_angstrom, 5)}
