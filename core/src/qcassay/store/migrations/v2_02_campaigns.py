"""Loops, which had a collection of their own, and quotes and plans, which passed for uploads, become campaigns."""

import hashlib
import json

from pydantic_core import to_json
from pymongo import UpdateMany, UpdateOne

from qcassay.store.documents import Database, Document

_QUOTES_AND_PLANS = {"kind": {"$in": ["quote", "plan"]}}
_LOOP_DEFAULTS = {"budget": 2000, "seed": 0}


def migrate(database: Database) -> None:
    campaigns, studies, jobs = [], [], []
    for old in [*database.loops.find(), *database.artifacts.find(_QUOTES_AND_PLANS)]:
        result, mark = json.loads(old["result"]), {"$set": {"campaign": old["_id"]}}
        campaign = _from_upload(old) if "kind" in old else _from_loop(old, result)
        study_ids = _studies(campaign["kind"], result)
        campaign["studies_made"] = len(study_ids)
        campaigns.append(UpdateOne({"_id": old["_id"]}, {"$setOnInsert": campaign}, upsert=True))
        studies.append(UpdateMany({"_id": {"$in": study_ids}}, mark))
        jobs.append(UpdateMany({"_id": {"$in": [result.get("fitting"), result.get("fitted")]}}, mark))
    if campaigns:
        database.campaigns.bulk_write(campaigns)
        database.studies.bulk_write(studies)
        database.artifacts.bulk_write(jobs)
    # A quote's or a plan's file stays under its id, as the campaign's record.
    database.artifacts.delete_many(_QUOTES_AND_PLANS)
    database.loops.drop()


def _from_upload(old: Document) -> Document:
    """The request was not kept, so no later one has its key."""
    return _common(old) | {"kind": old["kind"], "key": old["_id"], "work": {}, "settled": True}


def _from_loop(old: Document, result: Document) -> Document:
    work: Document = {}
    if old["state"] == "finished":
        work = {"products": [result["surface"]]}
    elif old["state"] == "running":
        work = {"kept_jobs": [result["fitted"]] if result["fitted"] else []}
        if result["fitting"]:
            work |= {"activity": "fitting", "jobs": [result["fitting"]]}
        else:
            work |= {"activity": "labelling", "studies": result["studies"][-1:]}
    key = hashlib.sha256(to_json(_without_defaults(json.loads(old["options"])))).hexdigest()
    return _common(old) | {"kind": "loop", "key": key, "work": work, "settled": old["state"] != "running"}


def _common(old: Document) -> Document:
    kept = ("name", "created", "state", "options", "result", "message", "failure")
    return {field: old[field] for field in kept if field in old} | {"revision": 1, "live": True}


def _without_defaults(options: Document) -> Document:
    return {
        name: _without_defaults(value) if isinstance(value, dict) else value
        for name, value in options.items()
        if value != _LOOP_DEFAULTS.get(name)
    }


def _studies(kind: str, result: Document) -> list[str]:
    if kind == "quote":
        return [result["pilot_study"]]
    return list(result["studies"].values()) if kind == "plan" else result["studies"]
