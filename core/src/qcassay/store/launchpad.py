"""FireWorks behind one adapter. Each workflow holds one Firework, whose spec holds only ids and numbers."""

import contextlib
import logging
import pkgutil
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bson import CodecOptions
from fireworks import FiretaskBase, Firework, FWAction, FWorker, LaunchPad, Workflow, explicit_serialize

from qcassay.core.queue import Demand, Needs, Offer
from qcassay.store.documents import Database, Document, in_chunks, now

_TAKEN = ["RESERVED", "RUNNING", "FIZZLED"]


@explicit_serialize
class RunWork(FiretaskBase):
    """What a stock `rlaunch` runs. Our own workers check the Firework out and read its spec."""

    def run_task(self, fw_spec: Document) -> None:
        # By name, because the server also loads this class and has no use for the engines.
        run = pkgutil.resolve_name("qcassay.workers.rocket:run")
        run(self.launchpad.db.with_options(CodecOptions(tz_aware=True)), self.fw_id, fw_spec)


@dataclass(frozen=True)
class Ticket:
    """A Firework to be made: `work` is a bundle or a job, and `owner` that bundle's schedule or that job.

    `share` is its user's, and `rough_seconds` an estimate for each of its structures.
    """

    work: str
    owner: str
    share: str
    category: str
    priority: float
    memory_mb: float = 0.0
    rough_seconds: float = 0.0


@dataclass(frozen=True)
class Checkout:
    """`launch_id` is None under a stock `rlaunch`, which closes its own launch."""

    fw_id: int
    launch_id: int | None
    spec: dict[str, Any]


class _SharedLaunchPad(LaunchPad):
    """A LaunchPad on our connection, since the stock one opens its own and leaves out our write concern."""

    def __init__(self, database: Database) -> None:
        super().__init__(name=database.name, strm_lvl="CRITICAL", mongoclient_kwargs={"connect": False})
        # The stock logger passes every debug line on to the root logger's handlers.
        self.m_logger = logging.getLogger("fireworks")
        self.connection, self.db, self.gridfs_fallback = database.client, database, None
        for name in ("fireworks", "launches", "offline_runs", "fw_id_assigner", "workflows"):
            setattr(self, name, database[name])

    def _refresh_wf(self, fw_id: int) -> None:
        """With one Firework to a workflow no lock is needed, and the stock one stays shut for good after a kill."""
        firework = self.fireworks.find_one({"fw_id": fw_id}, ["launches"]) or {"launches": []}
        if launch := self.launches.find_one({"launch_id": {"$in": firework["launches"]}}, ["launch_id", "state"]):
            state = {"state": launch["state"], "updated_on": now()}
            self.fireworks.update_one({"fw_id": fw_id, "launches": launch["launch_id"]}, {"$set": state})
            self.workflows.update_one({"nodes": fw_id}, {"$set": state | {f"fw_states.{fw_id}": launch["state"]}})


class Fireworks:
    def __init__(self, database: Database) -> None:
        self._pad = _SharedLaunchPad(database)

    def prepare(self) -> None:
        pad = self._pad
        first_ids = {"_id": "ids", "next_fw_id": 1, "next_launch_id": 1}
        pad.fw_id_assigner.update_one({}, {"$setOnInsert": first_ids}, upsert=True)
        pad.fireworks.create_index("fw_id", unique=True)
        pad.fireworks.create_index("launches")
        pad.fireworks.create_index(["spec.owner", "state", "spec._category", "spec.memory_mb"])
        pad.fireworks.create_index([("state", 1), ("spec._category", 1), ("spec._priority", -1)])
        pad.fireworks.create_index([("state", 1), ("spec.share", 1), ("spec._category", 1), ("spec._priority", -1)])
        pad.launches.create_index("launch_id", unique=True)
        pad.launches.create_index("fw_id")
        pad.workflows.create_index("nodes")

    def add(self, tickets: Sequence[Ticket]) -> None:
        """As `bulk_add_wfs`, which prints a progress bar."""
        for chunk in in_chunks(tickets):
            first_id = self._pad.get_new_fw_id(len(chunk))
            fireworks = [_firework(ticket, fw_id) for fw_id, ticket in enumerate(chunk, first_id)]
            self._pad.workflows.insert_many(Workflow([each], name=each.name).to_db_dict() for each in fireworks)
            self._pad.fireworks.insert_many(each.to_db_dict() for each in fireworks)

    def waiting_shares(self) -> list[str]:
        return self._pad.fireworks.distinct("spec.share", {"state": "READY"})

    def checkout(self, offer: Offer, share: str) -> Checkout | None:
        query = _suiting(offer) | {"spec.share": share, "spec.not_before": {"$lte": time.time()}}
        worker = FWorker("qcassay", offer.categories, query)
        try:
            firework, launch_id = self._pad.checkout_fw(worker, ".", host=socket.gethostname(), ip="unknown")
        finally:
            # FireWorks keeps a copy of every checkout for good.
            self._pad.backup_launch_data.clear()
            self._pad.backup_fw_data.clear()
        return None if firework is None else Checkout(firework.fw_id, launch_id, firework.spec)

    def complete(self, launch_id: int) -> None:
        # The launch is gone if its work has just been cancelled or reaped.
        with contextlib.suppress(ValueError):
            self._pad.complete_launch(launch_id, FWAction())

    def requeue(
        self, fw_id: int, launches: Sequence[int], needs: Needs | None = None, delay_seconds: float = 0
    ) -> None:
        """As `rerun_fw`, but from any state that a kill can leave: that one waits on a dead process's lock.

        Nothing happens if it has other `launches` by now, as when another server has put it back first.
        """
        unchanged = {"fw_id": fw_id, "launches": list(launches), "state": {"$ne": "READY"}}
        if not self._pad.fireworks.count_documents(unchanged):
            return
        self._pad.workflows.update_one(
            {"nodes": fw_id}, {"$set": {"state": "READY", f"fw_states.{fw_id}": "READY"}, "$unset": {"locked": ""}}
        )
        self._pad.launches.delete_many({"launch_id": {"$in": launches}})
        fresh = {"state": "READY", "launches": [], "updated_on": now(), "spec.not_before": time.time() + delay_seconds}
        change: Document = {"$set": fresh}
        if needs:
            fresh |= {"spec.seconds": needs.seconds, "spec.other_than": needs.other_than}
            change["$max"] = {"spec.memory_mb": needs.memory_mb}
        self._pad.fireworks.update_one(unchanged, change)

    def put_last(self, fw_id: int) -> None:
        """Behind all other work of its study's priority."""
        self._pad.fireworks.update_one({"fw_id": fw_id}, [{"$set": {"spec._priority": {"$floor": "$spec._priority"}}}])

    def shift_priority(self, owner: str, change: int) -> None:
        self._pad.fireworks.update_many({"spec.owner": owner}, {"$inc": {"spec._priority": change}})

    def remove(self, owner: str) -> None:
        for ids in in_chunks(self._pad.fireworks.distinct("fw_id", {"spec.owner": owner})):
            self._pad.fireworks.delete_many({"fw_id": {"$in": ids}})
            self._pad.workflows.delete_many({"nodes": {"$in": ids}})
            self._pad.launches.delete_many({"fw_id": {"$in": ids}})

    def checked_out(self) -> list[tuple[int, tuple[int, ...]]]:
        """Our Fireworks that need a live lease, with their launches. A `qlaunch -r` reservation needs none."""
        taken = [{"state": {"$in": ["RUNNING", "FIZZLED"]}}, {"state": "RESERVED", "launches": []}]
        found = self._pad.fireworks.find({"$or": taken}, ["fw_id", "launches", "spec.work"])
        return [(each["fw_id"], tuple(each["launches"])) for each in found if "work" in each["spec"]]

    def exist(self, owner: str) -> bool:
        return bool(self._pad.fireworks.count_documents({"spec.owner": owner}, limit=1))

    def needs(self, owner: str) -> list[tuple[str, Needs]]:
        """The categories of the owner's open Fireworks, each with the least that one of them needs."""
        alike = {"category": "$spec._category", "seconds": "$spec.seconds", "other_than": "$spec.other_than"}
        least = {"_id": alike, "memory_mb": {"$min": "$spec.memory_mb"}}
        steps: list[Document] = [{"$match": {"spec.owner": owner, "state": {"$ne": "COMPLETED"}}}, {"$group": least}]
        found = self._pad.fireworks.aggregate([*steps, {"$sort": {"_id": 1}}])
        return [(each["_id"]["category"], Needs.model_validate(each | each["_id"])) for each in found]

    def demand(self, offer: Offer) -> Demand:
        suits = {"spec._category": {"$in": offer.categories}} | _suiting(offer)
        count = self._pad.fireworks.count_documents
        return Demand(waiting=count(suits | {"state": "READY"}), running=count(suits | {"state": {"$in": _TAKEN}}))

    def count_waiting(self, category: str) -> int:
        return self._pad.fireworks.count_documents({"state": "READY", "spec._category": category})


def _suiting(offer: Offer) -> Document:
    """Only a Firework that has been handed back has `seconds` and `other_than`."""
    return {
        "spec.memory_mb": {"$lte": offer.memory_mb},
        "spec.seconds": {"$not": {"$gt": offer.seconds}},
        "spec.rough_seconds": {"$not": {"$gt": offer.rough_seconds}},
        "spec.other_than": {"$ne": offer.node},
    }


def _firework(ticket: Ticket, fw_id: int) -> Firework:
    spec = {
        "work": ticket.work,
        "owner": ticket.owner,
        "share": ticket.share,
        "memory_mb": ticket.memory_mb,
        "rough_seconds": ticket.rough_seconds,
        "not_before": 0.0,
        "_category": ticket.category,
        "_priority": ticket.priority,
        "_add_launchpad_and_fw_id": True,
    }
    return Firework(RunWork(), spec, f"qcassay-{ticket.category}", state="READY", fw_id=fw_id)
