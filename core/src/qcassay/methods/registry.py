"""The engines that are known here: those of the entry-point group `qcassay.engines`, and stand-ins for a node's."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points

from qcassay.core.calculation import Properties
from qcassay.core.errors import InputError
from qcassay.core.queue import EngineOffer
from qcassay.core.status import EngineStatus
from qcassay.core.structure import Structure
from qcassay.core.validation import validated
from qcassay.methods.engine import Engine, Files, Model
from qcassay.methods.names import MethodName
from qcassay.methods.solution import Solution

log = logging.getLogger(__name__)

ENTRY_POINT_GROUP = "qcassay.engines"


class Registry:
    """`engines` maps each one's name, which is also the category of its work, to the engine."""

    def __init__(self, engines: Mapping[str, Engine], is_previous: bool = False) -> None:
        self.engines = engines
        self._is_previous = is_previous

    @cached_property
    def previous(self) -> "Registry":
        """With each engine that can in the revision before its present one."""
        return Registry(self.engines, is_previous=True)

    def model(self, name: MethodName) -> Model | None:
        """The first engine that takes the name has it. One that only finds fault with it does not hide a later one."""
        faults = []
        for engine_name, engine in self.engines.items():
            try:
                model = engine.parse(name)
            except InputError as fault:
                faults.append(fault)
                continue
            if model:
                if unknown := sorted(name.modifiers.keys() - engine.modifiers):
                    raise InputError(f"{model.stem} does not take +{unknown[0]}")
                revision = engine.revision - (self._is_previous and engine.keeps_previous_revision)
                return replace(model, engine=engine_name, settings={"protocol": revision} | model.settings)
        if faults:
            raise faults[0]
        return None

    def statuses(self) -> list[EngineStatus]:
        return [
            EngineStatus(
                engine=name,
                found=(version := engine.found()) is not None,
                version=version,
                examples=list(engine.examples),
                install=engine.install,
            )
            for name, engine in self.engines.items()
        ]

    def found(self) -> list[str]:
        return [name for name, engine in self.engines.items() if engine.found() is not None]

    def require(self, name: str) -> None:
        """An `InputError` with the install command, unless the engine can run here."""
        if self.engines[name].found() is None:
            raise InputError(self.missing(name))

    def missing(self, name: str) -> str:
        return f"the engine {name} is not installed; to get it: {self.engines[name].install}"

    def offers(self, names: Iterable[str]) -> list[EngineOffer]:
        """What a worker tells the server of these engines."""
        return [self._offer(name, self.engines[name]) for name in names]

    def with_offers(self, offers: Iterable[EngineOffer]) -> "Registry":
        """Also knows the plug-ins that only workers have."""
        stand_ins = {offer.engine: _StandIn(offer) for offer in offers if offer.engine not in self.engines}
        return Registry({**self.engines, **stand_ins}) if stand_ins else self

    def _offer(self, name: str, engine: Engine) -> EngineOffer:
        is_ours = type(engine).__module__.startswith("qcassay.engines.")
        # Every server can parse our own engines' names, and parsing some of them takes a second.
        models = () if is_ours else (self.model(MethodName.split(example)) for example in engine.examples)
        return EngineOffer(
            engine=name,
            version=engine.found() or "",
            examples=list(engine.examples),
            install=engine.install,
            models=[asdict(model) for model in models if model],
        )


@cache
def installed() -> Registry:
    """Ours come first, so that no plug-in can take over a name under which results are stored."""
    engines: dict[str, Engine] = {}
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=_is_plug_in):
        try:
            engines.setdefault(point.name, point.load())
        except Exception as error:
            log.warning("The engine %s (%s) cannot be loaded, and is left out: %r", point.name, point.value, error)
    return Registry(engines)


def _is_plug_in(point: EntryPoint) -> bool:
    return not point.module.startswith("qcassay.engines.")


class _StandIn(Engine):
    """A plug-in that this machine lacks. It knows just the models that a worker has described."""

    def __init__(self, offer: EngineOffer) -> None:
        self.examples, self.install = tuple(offer.examples), offer.install
        self._models = {model.name: model for model in (validated(Model, fields) for fields in offer.models)}
        self.modifiers = frozenset(word for model in self._models.values() for word in model.modifiers)

    def parse(self, name: MethodName) -> Model | None:
        return self._models.get(Model(name.stem, name.modifiers).name)

    def found(self) -> None:
        return None

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        raise InputError(f"{models[0].name} runs only on the workers that have its engine")
