"""A study as it is submitted, and the checks that turn it into a `Study`."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Self

import pydantic_core
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from qcassay.core.calculation import properties_of
from qcassay.core.clusters import Clusters
from qcassay.core.errors import InputError
from qcassay.core.faults import Faults
from qcassay.core.limits import (
    MAX_ATOMS,
    MAX_METHODS,
    MAX_STUDY_CALCULATIONS,
    MAX_STUDY_STRUCTURES,
    MAX_STUDY_TASKS,
)
from qcassay.core.structure import Fragment, Structure
from qcassay.core.study import Study
from qcassay.core.task import Name, Task, omitted_protons, with_protons
from qcassay.core.validation import validated_whole
from qcassay.methods import Method, parse_method
from qcassay.methods.ladder import DEFAULT_BUDGET_CPU_SECONDS, Ladder
from qcassay.methods.names import with_solvent
from qcassay.methods.registry import Registry, installed

# As the `reference`, it asks for the best method that fits the budget.
AUTOMATIC = "auto"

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
    """With no `multiplicity`, the ground state is searched for. With no `name`, the first is `structure-1`.

    Structures that are each a `conformer_of` one molecule trade names when they are relaxed, so that the first is the
    lowest.
    """

    symbols: Annotated[tuple[Annotated[str, Field(max_length=20)], ...], Field(max_length=MAX_ATOMS, fail_fast=True)]
    coordinates_angstrom: Annotated[
        tuple[tuple[_Coordinate, _Coordinate, _Coordinate], ...], Field(max_length=MAX_ATOMS, fail_fast=True)
    ]
    name: Name | None = None
    charge: Annotated[int, Field(strict=True)] = 0
    multiplicity: Annotated[int, Field(strict=True, ge=1)] | None = None
    fragments: Annotated[tuple[Fragment, ...], Field(max_length=MAX_ATOMS)] = ()
    conformer_of: Name | None = None


class StudySettings(BaseModel):
    """What a request and a study file have in common."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: Name
    methods: list[Name] = Field(
        [], max_length=MAX_METHODS, description="Such as `gfn2` or `b3lyp/def2-svp`. With none, a ladder is chosen."
    )
    reference: Name | None = Field(
        None,
        description="The method taken as the truth, needed where tasks bring no values. It joins `methods`. "
        "With `auto`, or with no `methods`, it is the best that fits the budget.",
    )
    budget_cpu_seconds: float | None = Field(
        None, gt=0, le=1e15, description="What a chosen ladder or reference should fit, and the most for a race."
    )
    solvent: Name | None = Field(None, description="Such as `water`, for each method that names no solvent itself.")
    optimise: Name | None = Field(None, description="The method that relaxes the structures; see `/v1/relaxations`.")
    clusters: Clusters | None = Field(None, description="Random hydrogen clusters, in place of structures and tasks.")
    gradients: bool = Field(False, strict=True, description="Also compute gradients, as for fitting a surface.")
    dipoles: bool = Field(False, strict=True, description="Also compute dipole moments, where a method has them.")
    priority: int = Field(0, strict=True, ge=-1000, le=1000, description="A higher priority runs sooner.")
    private: bool = Field(False, strict=True, description="On a shared server, hide it from other users.")


class Submission(StudySettings):
    """A study: methods, with either `structures` or `clusters`. Structures with no tasks give energies only."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    structures: list[SubmittedStructure] = Field([], max_length=MAX_STUDY_STRUCTURES, fail_fast=True)
    tasks: list[Task] = Field([], max_length=MAX_STUDY_TASKS, fail_fast=True)

    @property
    def leaves_a_choice(self) -> bool:
        """Whether its methods or its reference are still to be chosen."""
        return not self.methods or self.reference == AUTOMATIC

    def digest(self) -> str:
        """The same for equal submissions, and so fit to be an idempotency key."""
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()

    def as_it_stands(self) -> Self:
        """With its structures taken as they are."""
        return self.model_copy(update={"optimise": None})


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
    return validated_whole(Submission, data)


def _convert_in_place(items: object, adapter: TypeAdapter[Any]) -> None:
    """A little at a time, so that a large study is never in memory twice. A fault is left for the model to report."""
    if isinstance(items, list) and len(items) <= max(MAX_STUDY_STRUCTURES, MAX_STUDY_TASKS):
        with suppress(ValidationError):
            for start in range(0, len(items), 100):
                items[start : start + 100] = adapter.validate_python(items[start : start + 100])


def submitted(structures: Mapping[str, Structure]) -> list[SubmittedStructure]:
    return [
        SubmittedStructure(name=name, **{field: getattr(each, field) for field in each.__dataclass_fields__})
        for name, each in structures.items()
    ]


def build_study(
    submission: Submission, registry: Registry | None = None, found: Collection[str] | None = None
) -> Study:
    """Check a submission whole. An `InputError` lists every fault, each with its item and its cause.

    A ladder is chosen from the engines that are `found`, which by default are this machine's.
    """
    if submission.optimise:
        raise InputError("a study with optimise must be relaxed first, by POST /v1/relaxations or `qcassay run`")
    lacks_values = submission.clusters or any(task.reference_kcal_mol is None for task in submission.tasks)
    if lacks_values and not (submission.methods or submission.reference):
        submission = submission.model_copy(update={"reference": AUTOMATIC})
    faults = Faults()
    methods, reference = _methods(submission, registry, faults)
    structures: dict[str, Structure] = {}
    tasks: list[Task] = []
    with faults.gathering():
        _check_size(submission, len(methods))
        if submission.clusters:
            if not submission.reference:
                raise InputError(
                    "clusters bring no values, so they need a reference method, such as ccsd(t)/def2-qzvpp"
                )
            structures, tasks = submission.clusters.expand()
        else:
            structures = _checked_structures(submission.structures, faults)
            _check_tasks(submission, faults)
    if not faults and not submission.clusters:
        tasks = [_with_omitted_protons(task, structures) for task in submission.tasks]
    _check_coverage(methods, structures, faults)
    faults.raise_any()
    if submission.leaves_a_choice:
        registry = registry or installed()
        ladder = Ladder.of(structures.values(), submission.solvent, registry, found or registry.found())
        methods, reference = _chosen(ladder, submission, methods, reference, structures)
    return Study(
        name=submission.name,
        methods=methods,
        reference=reference.name if reference else None,
        structures=structures,
        tasks=tasks,
        properties=properties_of(submission.gradients, submission.dipoles),
        priority=submission.priority,
    )


def checked_structures(submission: Submission) -> dict[str, Structure]:
    """Its structures alone, by name."""
    structures = _checked_structures(submission.structures, faults := Faults())
    faults.raise_any()
    return structures


def check_parts(submission: Submission) -> None:
    """As `build_study`, for what is left of a study whose files had faults. That may be no structure at all."""
    if submission.structures or submission.clusters:
        build_study(submission.as_it_stands())
    else:
        _methods(submission, None, faults := Faults())
        faults.raise_any()


def _methods(
    submission: Submission, registry: Registry | None, faults: Faults
) -> tuple[tuple[Method, ...], Method | None]:
    """Each method once, the reference among them, and the reference."""
    parsed: dict[str | None, Method] = {}
    reference = None if submission.reference == AUTOMATIC else submission.reference
    for name in filter(None, [*submission.methods, reference]):
        with faults.gathering():
            parsed[name] = parse_method(with_solvent(name, submission.solvent), registry)
    return tuple({method.name: method for method in parsed.values()}.values()), parsed.get(submission.reference)


def _chosen(
    ladder: Ladder,
    submission: Submission,
    named: tuple[Method, ...],
    reference: Method | None,
    structures: dict[str, Structure],
) -> tuple[tuple[Method, ...], Method | None]:
    """As `_methods`, with what the submission leaves open."""
    budget, reference_seconds = submission.budget_cpu_seconds or DEFAULT_BUDGET_CPU_SECONDS, 0.0
    if submission.reference == AUTOMATIC:
        _, reference, reference_seconds = ladder.reference(budget)
    elif reference:
        # Whoever names a costly reference still wants methods to hold against it.
        reference_seconds = sum(reference.cost(each).cpu_seconds for each in structures.values())
        budget = budget if submission.budget_cpu_seconds else budget + reference_seconds
    methods = named if submission.methods else ladder.candidates(budget, reference, reference_seconds)
    return tuple(dict.fromkeys(filter(None, [*methods, reference]))), reference


def _with_omitted_protons(task: Task, structures: dict[str, Structure]) -> Task:
    protons = omitted_protons(task.terms, structures)
    return with_protons(task, protons, structures) if protons else task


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


def _names(submitted: list[SubmittedStructure]) -> Iterator[str]:
    return (item.name or f"structure-{number}" for number, item in enumerate(submitted, 1))


def _checked_structures(submitted: list[SubmittedStructure], faults: Faults) -> dict[str, Structure]:
    structures: dict[str, Structure] = {}
    for name, item in zip(_names(submitted), submitted, strict=True):
        if name in structures:
            faults.add(f"two structures are named {name!r}")
        try:
            structures[name] = Structure.from_vectors(
                item.symbols, item.coordinates_angstrom, item.charge, item.multiplicity, item.fragments
            )
        except InputError as error:
            faults.add(f"structure {name!r}: {error}")
    return structures


def _check_tasks(submission: Submission, faults: Faults) -> None:
    structures = set(_names(submission.structures))
    names: set[str] = set()
    for task in submission.tasks:
        if task.name in names:
            faults.add(f"two tasks are named {task.name!r}")
        names.add(task.name)
        for name in task.terms:
            if name not in structures:
                faults.add(f"task {task.name!r} names the structure {name!r:.250}, which the study lacks")
        if not any(task.terms.values()):
            faults.add(f"task {task.name!r}: every coefficient is zero")
    if not submission.reference and (bare := [task for task in submission.tasks if task.reference_kcal_mol is None]):
        others = f" (nor have {len(bare) - 1:,} more)" if bare[1:] else ""
        faults.add(f"task {bare[0].name!r} has no reference value{others}, and the study has no reference method")


def _check_coverage(methods: tuple[Method, ...], structures: dict[str, Structure], faults: Faults) -> None:
    """Coverage does not depend on the coordinates, so each kind is checked once. Each cause is given once."""
    kinds, causes = set(), set()
    for name, structure in structures.items():
        kind = structure.symbols, structure.charge, structure.multiplicity
        if kind in kinds:
            continue
        kinds.add(kind)
        for method in methods:
            try:
                method.check(structure)
            except InputError as error:
                if str(error) not in causes:
                    causes.add(str(error))
                    faults.add(f"structure {name!r}: {error}")
