"""The engines that workers have offered. They are kept for good, since a cluster's nodes come only when work waits."""

from collections.abc import Sequence

from qcassay.core.queue import EngineOffer, Needs
from qcassay.core.status import EngineStatus
from qcassay.methods.registry import Registry, installed
from qcassay.store.documents import Database
from qcassay.store.workers import Workers


class Engines:
    """`are_final` is set by a service that a command has started for itself, to which no other worker will come."""

    def __init__(self, database: Database, workers: Workers) -> None:
        self._engines = database.engines
        self._workers = workers
        self.are_final = False

    def announce(self, offers: Sequence[EngineOffer]) -> None:
        for offer in offers:
            self._engines.replace_one({"_id": offer.engine}, {"offer": offer.model_dump_json()}, upsert=True)

    def registry(self) -> Registry:
        """What this store's methods are parsed with."""
        return installed().with_offers(self._offers().values())

    def statuses(self) -> list[EngineStatus]:
        """An engine is found if a worker has offered it, or if this machine has it."""
        offers = self._offers()
        return [
            status.model_copy(
                update={"workers": self._workers.count(status.engine)}
                | ({"found": True, "version": offers[status.engine].version} if status.engine in offers else {})
            )
            for status in self.registry().statuses()
        ]

    def obstacle(self, wanted: Sequence[tuple[str, Needs]]) -> str | None:
        """Why no worker that is here can do any of this work; None if one can, or if there is no worker to judge by."""
        if self._workers.count_able(wanted):
            return None
        for category, needs in wanted:
            if self._workers.can_run(category, Needs()):
                return f"it needs a {category} {needs}, and none here has that much"
            if fault := self._workers.fault(category):
                return fault
        return next(iter(self.missing([category for category, _ in wanted])), None)

    def missing(self, names: Sequence[str]) -> list[str]:
        """A sentence for each of these engines that neither this machine nor any worker is known to have."""
        registry, offers = installed(), self._offers()
        unseen = (name for name in dict.fromkeys(names) if name in registry.engines and name not in offers)
        return [registry.missing(name) for name in unseen if registry.engines[name].found() is None]

    def _offers(self) -> dict[str, EngineOffer]:
        return {each["_id"]: EngineOffer.model_validate_json(each["offer"]) for each in self._engines.find()}
