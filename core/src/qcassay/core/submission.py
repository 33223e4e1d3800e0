"""A study as it is submitted, and the checks that turn it into a `Study`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import pydantic_core
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from qcassay.core.clusters import Clusters
from qcassay.core.errors import InputError
from qcassay.core.limits import (
    MAX_ATOMS,
    MAX_METHODS,
    MAX_STUDY_CALCULATIONS,
    MAX_STUDY_STRUCTURES,
    MAX_STUDY_TASKS,
)
from qcassay.core.structure import Structure
from qcassay.core.study import Study
from qcassay.core.task import BALANCED, Name, Task, excess_atoms, with_protons
from qcassay.core.validation import validated
from qcassay.methods import Method, parse_method

_Coordinate = Annotated[float, Field(strict=True, allow_inf_nan=False)]

_EXAMPLE: dict[str, Any] = {
    "name": "H2 bond",
    "methods": ["gfn2", "pm7", "pbe/def2-svp"],
    "structures": [
        {"name": "H2", "symbols": ["H", "H"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 0.741]]},
        {"name": "H", "symbols": ["H"], "coordinates_angstrom": [[0, 0, 0]], "multiplicity": 2},
    ],
    "tasks": [{"name": "dissociation", "terms": {"H": 2, "H2": -1}, "reference_kcal_mol": 109.5}],
}


@dataclass(frozen=True, slots=True)
class SubmittedStructure:
    """With no `multiplicity`, the ground state is searched for. With no `name`, the first is `structure-1`."""

    symbols: Annotated[tuple[Annotated[str, Field(max_length=20)], ...], Field(max_length=MAX_ATOMS, fail_fast=True)]
    coordinates_angstrom: Annotated[
        tuple[tuple[_Coordinate, _Coordinate, _Coordinate], ...], Field(max_length=MAX_ATOMS, fail_fast=True)
    ]
    name: Name | None = None
    charge: Annotated[int, Field(strict=True)] = 0
    multiplicity: Annotated[int, Field(strict=True, ge=1)] | None = None


class StudySettings(BaseModel):
    """What a request and a study file have in common."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    methods: list[Name] = Field(
        min_length=1, max_length=MAX_METHODS, description="Such as `gfn2`, `pm7` or `b3lyp/def2-svp`."
    )
    reference: Name | None = Field(
        None, description="The method taken as the truth, needed where tasks bring no values. It joins `methods`."
    )
    clusters: Clusters | None = Field(None, description="Random hydrogen clusters, in place of structures and tasks.")
    gradients: bool = Field(False, strict=True, description="Also compute gradients, as for fitting a surface.")
    priority: int = Field(0, strict=True, ge=-1000, le=1000, description="A higher priority runs sooner.")


class Submission(StudySettings):
    """A study: methods, with either `structures` or `clusters`. Structures with no tasks give energies only."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    structures: list[SubmittedStructure] = Field([], max_length=MAX_STUDY_STRUCTURES, fail_fast=True)
    tasks: list[Task] = Field([], max_length=MAX_STUDY_TASKS, fail_fast=True)


_STRUCTURES = TypeAdapter(list[SubmittedStructure], config=StudySettings.model_config)
_TASKS = TypeAdapter(list[Task], config=StudySettings.model_config)


def parse_submission(body: bytes | bytearray) -> Submission:
    """A JSON body as a submission, or an `InputError` that names the item and the cause."""
    try:
        data = pydantic_core.from_json(body)
    except ValueError as error:
        raise InputError(f"the body is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise InputError("the body is not a JSON object")
    _convert_in_place(data.get("structures"), _STRUCTURES)
    _convert_in_place(data.get("tasks"), _TASKS)
    return validated(Submission, data)


def _convert_in_place(items: object, adapter: TypeAdapter[Any]) -> None:
    """A little at a time, so that a large study is never in memory twice. A fault is left for the model to report."""
    if isinstance(items, list) and len(items) <= max(MAX_STUDY_STRUCTURES, MAX_STUDY_TASKS):
        with suppress(ValidationError):
            for start in range(0, len(items), 100):
                items[start : start + 100] = adapter.validate_python(items[start : start + 100])


def build_study(submission: Submission) -> Study:
    """Check a submission whole. An `InputError` names the first faulty item and the cause."""
    reference = parse_method(submission.reference) if submission.reference else None
    named = [*map(parse_method, submission.methods), *([reference] if reference else [])]
    methods = tuple({method.name: method for method in named}.values())
    _check_size(submission, len(methods))
    if submission.clusters:
        if not reference:
            raise InputError("clusters bring no values, so they need a reference method, such as ccsd(t)/def2-qzvpp")
        structures, tasks = submission.clusters.expand()
    else:
        structures = _checked_structures(submission.structures)
        _check_tasks(submission.tasks, structures, need_values=reference is None)
        tasks = [_with_omitted_protons(task, structures) for task in submission.tasks]
    _check_coverage(methods, structures)
    return Study(
        name=submission.name,
        methods=methods,
        reference=reference.name if reference else None,
        structures=structures,
        tasks=tasks,
        gradients=submission.gradients,
        priority=submission.priority,
    )


def _with_omitted_protons(task: Task, structures: dict[str, Structure]) -> Task:
    charge = sum(coefficient * structures[name].charge for name, coefficient in task.terms.items())
    if abs(charge) < BALANCED or len(task.terms) == 1:
        return task
    excess = excess_atoms(task.terms, structures)
    if excess.keys() == {"H"} and abs(excess["H"] - charge) < BALANCED:
        return with_protons(task, -excess["H"], structures)
    return task


def _check_size(submission: Submission, methods: int) -> None:
    clusters = submission.clusters
    if clusters and (submission.structures or submission.tasks):
        raise InputError("clusters bring their own structures and tasks; give one or the other")
    structures = clusters.structure_count if clusters else len(submission.structures)
    if not structures:
        raise InputError("the study has no structures; give structures or clusters")
    for what, count, limit in (
        ("methods", methods, MAX_METHODS),
        ("structures", structures, MAX_STUDY_STRUCTURES),
        ("tasks", clusters.task_count if clusters else len(submission.tasks), MAX_STUDY_TASKS),
        ("calculations", structures * methods, MAX_STUDY_CALCULATIONS),
    ):
        if count > limit:
            raise InputError(f"the study has {count:,} {what}, and the limit is {limit:,}")


def _checked_structures(submitted: list[SubmittedStructure]) -> dict[str, Structure]:
    structures: dict[str, Structure] = {}
    for number, item in enumerate(submitted, 1):
        name = item.name or f"structure-{number}"
        if name in structures:
            raise InputError(f"two structures are named {name!r}")
        try:
            structures[name] = Structure.from_vectors(
                item.symbols, item.coordinates_angstrom, item.charge, item.multiplicity
            )
        except InputError as error:
            raise InputError(f"structure {name!r}: {error}") from None
    return structures


def _check_tasks(tasks: list[Task], structures: dict[str, Structure], need_values: bool) -> None:
    names: set[str] = set()
    for task in tasks:
        if task.name in names:
            raise InputError(f"two tasks are named {task.name!r}")
        names.add(task.name)
        for name in task.terms:
            if name not in structures:
                raise InputError(f"task {task.name!r} names the structure {name!r:.250}, which the study lacks")
        if not any(task.terms.values()):
            raise InputError(f"task {task.name!r}: every coefficient is zero")
        if need_values and task.reference_kcal_mol is None:
            raise InputError(f"task {task.name!r} has no reference value, and the study has no reference method")


def _check_coverage(methods: tuple[Method, ...], structures: dict[str, Structure]) -> None:
    """Whether a method covers a structure does not depend on the coordinates, so each kind is checked once."""
    seen = set()
    for name, structure in structures.items():
        kind = structure.symbols, structure.charge, structure.multiplicity
        if kind not in seen:
            seen.add(kind)
            try:
                for method in methods:
                    method.check(structure)
            except InputError as error:
                raise InputError(f"structure {name!r}: {error}") from None
