"""A method: a weighted sum of models' calculations, which for most methods has one term."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from qcassay.core.calculation import Properties
from qcassay.core.structure import Structure
from qcassay.methods.engine import Cost, Engine, FittedEngine, Model


class Term(NamedTuple):
    weight: float
    model: Model
    is_counterpoised: bool = False


@dataclass(frozen=True)
class Method:
    """Build one with `parse_method`. `settings` are what decides its value beside the name.

    `shift_kcal_mol` is added to each task's value, and not to any structure's energy.
    """

    name: str
    terms: tuple[Term, ...] = field(compare=False)
    settings: dict[str, Any] = field(compare=False)
    engines: Mapping[str, Engine] = field(compare=False, repr=False)
    shift_kcal_mol: float = 0.0

    @cached_property
    def models(self) -> tuple[Model, ...]:
        return tuple(term.model for term in self.terms)

    @cached_property
    def is_sum(self) -> bool:
        return self.name != self.models[0].name

    @property
    def engine(self) -> str:
        """The category of its work. Any further engine in a sum is a fitted one, which every worker has."""
        return self.models[0].engine

    @cached_property
    def properties(self) -> Properties:
        """Those that it can give beside the energy."""
        return frozenset.intersection(*(model.properties for model in self.models))

    @cached_property
    def files(self) -> dict[str, str]:
        """The id and the kind of each stored file that a worker needs for it."""
        return {
            engine.file_id(model): engine.kind
            for model in self.models
            if isinstance(engine := self.engines[model.engine], FittedEngine)
        }

    def key(self, wanted: Properties = frozenset()) -> str:
        """With a structure's identity, the identity of a calculation."""
        return _key(self.name, wanted & self.properties, self.settings)

    def part_keys(self, wanted: Properties) -> dict[str, str]:
        """The name and key of each part of a sum, which is stored as the calculation of that method would be."""
        parts = self.models if self.is_sum else ()
        return {model.name: _key(model.name, wanted & model.properties, model.settings) for model in parts}

    def check(self, structure: Structure) -> None:
        """Raise an `InputError` if it is known not to cover the structure."""
        for model in self.models:
            engine = self.engines[model.engine]
            engine.check(model, structure if engine.has_basis else structure.without_ghosts())

    def is_unchanged(self, structure: Structure) -> bool:
        """Whether its engines' previous revisions gave the same value."""
        revised = (model for model in self.models if self.engines[model.engine].keeps_previous_revision)
        return all(self.engines[model.engine].is_unchanged(model, structure) for model in revised)

    def cost(self, structure: Structure) -> Cost:
        return joint_cost([self], structure)


def joint_cost(methods: Iterable[Method], structure: Structure) -> Cost:
    """Of computing these together, each model once."""
    methods = list(methods)
    engines = {model.name: (method.engines[model.engine], model) for method in methods for model in method.models}
    models = outermost([model for _, model in engines.values()])
    costs = [engines[model.name][0].cost(model, structure) for model in models]
    # A dimer's correction is two more calculations in its basis, and two small ones.
    repeats = 3 if any(term.is_counterpoised for method in methods for term in method.terms) else 1
    return Cost(repeats * sum(cost.cpu_seconds for cost in costs), max(cost.memory_mb for cost in costs))


def outermost(models: Sequence[Model]) -> list[Model]:
    """Those whose work no other includes."""
    return [model for model in models if not any(other.includes(model) for other in models)]


def sharing_work(methods: Sequence[Method]) -> list[list[int]]:
    """The methods' indices in groups, such that no two groups need the same family of models."""
    groups: list[tuple[set[str], list[int]]] = []
    for index, method in enumerate(methods):
        families, indices = {model.family for model in method.models}, [index]
        for group in [group for group in groups if group[0] & families]:
            groups.remove(group)
            families, indices = families | group[0], group[1] + indices
        groups.append((families, sorted(indices)))
    return sorted(indices for _, indices in groups)


def _key(name: str, properties: Properties, settings: Mapping[str, Any]) -> str:
    """Stored results are found by it, so its text is frozen; tests/released holds literal keys."""
    # Through JSON, so that a tuple or a NumPy number is spelt as a list or a float is.
    plain = json.loads(json.dumps(settings))
    fields = [name, str("gradient" in properties), repr(plain), *sorted(properties - {"gradient"})]
    return hashlib.blake2b("|".join(fields).encode(), digest_size=6).hexdigest()
