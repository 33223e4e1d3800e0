"""Bundles: the calculations of one study and one family of methods that a Firework carries.

A bundle only lists what its study wants. What is still to be computed is read from the structures at each claim, so
studies share calculations without knowing of each other, and every step can be repeated after a crash.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from qcassay.core.calculation import Calculation
from qcassay.core.queue import BundleWork, Item, Needs, Offer, Outcome, Report
from qcassay.core.structure import Structure
from qcassay.methods import Method
from qcassay.store.bundling import cut_bundles
from qcassay.store.calculations import GEOMETRY, Calculations, Summaries, needs_of, structure_of
from qcassay.store.documents import Database, Document, in_chunks, new_id
from qcassay.store.launchpad import Fireworks, Ticket
from qcassay.store.shares import share_of
from qcassay.store.study_file import split_identities

DEATHS_BEFORE_SETTING_ASIDE = 3

_CALCULATION = TypeAdapter(Calculation)


class Tally(NamedTuple):
    done: int = 0
    failed: int = 0
    seconds: float = 0.0


class Survey(NamedTuple):
    """`lacking` has each structure that lacks methods, once, with those methods.

    `provisional` has what other attempts at its failures would need.
    """

    done: int
    failed: int
    lacking: list[tuple[Document, tuple[str, ...]]]
    provisional: list[Needs]


class Bundles:
    def __init__(self, database: Database, calculations: Calculations, fireworks: Fireworks) -> None:
        self._bundles = database.bundles
        self._meta = database.meta
        self._calculations = calculations
        self._fireworks = fireworks

    def prepare(self) -> None:
        self._bundles.create_index(["schedule", *Tally._fields])
        self._bundles.create_index(["study", "schedule"])

    def schedule(
        self,
        study: Document,
        methods: Sequence[Method],
        structures: Sequence[Structure],
        identities: Sequence[bytes],
        known: Summaries,
        order: NDArray[np.intp],
        retry: bool = False,
    ) -> Document:
        """Queue what the study lacks, with its failures if `retry`. Returns the schedule, which counts all the rest."""
        schedule_id, done, failed = study["schedule"]["id"], known.done, known.failed
        needed = ~done if retry else ~done & ~failed
        bundled = np.zeros_like(done)
        part_keys = [method.part_keys(frozenset(study["properties"])).values() for method in methods]
        bundles, tickets, rough_seconds = [], [], 0.0
        for cut in cut_bundles(structures, methods, needed | known.provisional, order):
            cells = cut.rows[:, None], cut.columns
            bundled[cells] = True
            bundle_id = new_id()
            bundles.append(
                {
                    "_id": bundle_id,
                    "schedule": schedule_id,
                    "study": study["_id"],
                    "methods": [study["methods"][column] for column in cut.columns],
                    "keys": [study["keys"][column] for column in cut.columns],
                    "part_keys": sorted({key for column in cut.columns for key in part_keys[column]}),
                    "files": sorted({file_id for column in cut.columns for file_id in methods[column].files}),
                    "properties": study["properties"],
                    "structures": b"".join([identities[row] for row in cut.rows.tolist()]),
                    "retry": retry,
                    **Tally(int(done[cells].sum()), 0 if retry else int(failed[cells].sum()))._asdict(),
                }
            )
            # Least served first: a new study overtakes any that has already had more time, unless priorities differ.
            priority = study["priority"] + 0.5 / (1 + rough_seconds)
            tickets.append(
                Ticket(
                    work=bundle_id,
                    owner=schedule_id,
                    share=share_of(study.get("owner")),
                    category=methods[cut.columns[0]].engine,
                    priority=priority,
                    memory_mb=cut.memory_mb,
                    rough_seconds=cut.rough_seconds / len(cut.rows),
                )
            )
            rough_seconds += cut.rough_seconds
        for chunk in in_chunks(bundles):
            self._bundles.insert_many(chunk)
        self._fireworks.add(tickets)
        rest = {"done": int((done & ~bundled).sum()), "failed": int((failed & ~bundled).sum())}
        return {"id": schedule_id, "needed": int(needed.sum()), **rest}

    def tally(self, schedule_id: str) -> Tally:
        sums = {"_id": None, **{field: {"$sum": f"${field}"} for field in Tally._fields}}
        found = self._bundles.aggregate([{"$match": {"schedule": schedule_id}}, {"$group": sums}])
        return next((Tally(*(row[field] for field in Tally._fields)) for row in found), Tally())

    def withdraw(self, study_id: str) -> list[str]:
        """Take the study off the queue, and return its schedules. Its workers hear of it at their next heartbeat."""
        self._bundles.update_many({"study": study_id}, {"$set": {"withdrawn": True}})
        schedules = self._bundles.distinct("schedule", {"study": study_id})
        for schedule_id in schedules:
            self._fireworks.remove(schedule_id)
        self._bundles.database.leases.delete_many({"study": study_id})
        return schedules

    def remove(self, schedule_id: str) -> None:
        """Its leases stay, so that no calculation in progress is lost."""
        self._fireworks.remove(schedule_id)
        self._bundles.delete_many({"schedule": schedule_id})

    def shift_priority(self, schedule_id: str, change: int) -> None:
        self._fireworks.shift_priority(schedule_id, change)

    def needs(self, schedule_id: str) -> list[tuple[str, Needs]]:
        return self._fireworks.needs(schedule_id)

    def get(self, bundle_id: str) -> Document | None:
        return self._bundles.find_one({"_id": bundle_id, "withdrawn": None})

    def work(self, bundle: Document, held: Collection[bytes], offer: Offer) -> tuple[BundleWork, Survey]:
        """What there is to compute, but for the structures `held` by others."""
        survey = self._survey(bundle, [*GEOMETRY, *(f"records.{key}" for key in bundle["part_keys"])], offer)
        items = [
            Item(document["_id"].hex(), structure_of(document), methods, _known_parts(document))
            for document, methods in survey.lacking
            if document["_id"] not in held
        ]
        keys = dict(zip(bundle["methods"], bundle["keys"], strict=True))
        return BundleWork(keys=keys, properties=bundle["properties"], careful="deaths" in bundle, items=items), survey

    def record(self, report: Report) -> None:
        self._calculations.record(report.outcomes, report.work_id)
        # A bundle that is gone may have been a retry.
        if report.outcomes and not self._bundles.count_documents({"_id": report.work_id, "retry": False}):
            self._meta.update_one({"_id": "store"}, {"$inc": {"retries": 1}})

    def advance(self, bundle_id: str, done: int, failed: int, more_seconds: float = 0.0) -> None:
        """Counts that are behind those already there are ignored, so they may come late or twice."""
        not_ahead = {"_id": bundle_id, "$expr": {"$lte": [{"$add": ["$done", "$failed"]}, done + failed]}}
        self._bundles.update_one(
            not_ahead, {"$set": {"done": done, "failed": failed}, "$inc": {"seconds": more_seconds}}
        )

    def recount(self, bundle_id: str) -> Survey | None:
        bundle = self.get(bundle_id)
        return self._survey(bundle) if bundle else None

    def clear_suspicion(self, bundle_id: str) -> None:
        """A worker got through a calculation of this bundle and ended its claim in good order."""
        self._bundles.update_one({"_id": bundle_id}, {"$unset": {"deaths": "", "suspect": ""}})

    def blame(self, bundle: Document, worker: str, suspect: bytes | None) -> None:
        """A worker died on this bundle, which makes it careful. `suspect` is the structure that it had announced."""
        self._bundles.update_one({"_id": bundle["_id"]}, {"$max": {"deaths": 0}})
        accused = [entry for entry in self._survey(bundle, GEOMETRY).lacking if entry[0]["_id"] == suspect]
        if not accused:
            return
        [(document, methods)] = accused
        deaths = bundle["deaths"] + 1 if bundle.get("suspect") == suspect else 1
        self._bundles.update_one({"_id": bundle["_id"]}, {"$set": {"deaths": deaths, "suspect": suspect}})
        if deaths >= DEATHS_BEFORE_SETTING_ASIDE:
            reason = f"set aside: {deaths} workers in a row died while running it, the last being {worker}"
            keys = dict(zip(bundle["methods"], bundle["keys"], strict=True))
            failures = (Calculation.failed(method, structure_of(document), reason) for method in methods)
            outcomes = [Outcome(document["_id"].hex(), keys[failure.method], failure) for failure in failures]
            self._calculations.record(outcomes, bundle["_id"])

    def _survey(self, bundle: Document, fields: Sequence[str] = (), offer: Offer | None = None) -> Survey:
        """Count the bundle afresh from its structures, whose `fields` are read too.

        A provisional failure is lacking if the `offer` meets its needs.
        """
        lacking, provisional = {}, []
        done = failed = 0
        methods = list(zip(bundle["methods"], bundle["keys"], strict=True))
        fields = [*fields, "failures", "needs", *(f"summaries.{key}" for key in bundle["keys"])]
        for document in filter(None, self._calculations.find(split_identities(bundle["structures"]), fields)):
            summaries, failures = document.get("summaries", {}), document.get("failures", {})
            missing = []
            for method, key in methods:
                if key not in summaries or (bundle["retry"] and failures.get(key, bundle["_id"]) != bundle["_id"]):
                    missing.append(method)
                elif key not in failures:
                    done += 1
                elif (needs := needs_of(document, key)) and offer and offer.meets(needs):
                    missing.append(method)
                else:
                    failed += 1
                    provisional += [needs] if needs else []
            if missing:
                lacking[document["_id"]] = (document, tuple(missing))
        self.advance(bundle["_id"], done, failed)
        return Survey(done, failed, list(lacking.values()), list(dict.fromkeys(provisional)))


def _known_parts(document: Document) -> tuple[Calculation, ...]:
    """A part that has failed is tried again."""
    records = document.get("records", {})
    return tuple(_CALCULATION.validate_json(records[key]) for key in records.keys() - document.get("failures", ()))
