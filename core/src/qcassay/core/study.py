"""A study: structures, tasks, methods and a reference."""

from dataclasses import dataclass

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.core.task import Task
from qcassay.methods import Method


@dataclass(frozen=True, slots=True)
class Study:
    """A study that has passed every check. `methods` includes the reference, where that is a method."""

    name: str
    methods: tuple[Method, ...]
    reference: str | None
    structures: dict[str, Structure]
    tasks: list[Task]
    properties: Properties = frozenset()
    priority: int = 0
