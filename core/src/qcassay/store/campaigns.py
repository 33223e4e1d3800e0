"""Campaigns. One has no Firework of its own: it waits for studies and jobs, and a server moves it on.

A campaign is `live` from the end of its first step until it is deleted, and hidden otherwise. Its `revision` rises
with each step and at its deletion, so a step that was taken from an older one is not recorded. It is `settled` once it
has ended and its leftovers have been cleared away.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import NotFoundError
from qcassay.core.jsonable import to_json
from qcassay.store import owners
from qcassay.store.documents import Database, Document, named_like, now


@dataclass(frozen=True)
class Work:
    """The ids of what a campaign's latest step made or kept."""

    activity: str = ""
    studies: Sequence[str] = ()
    jobs: Sequence[str] = ()
    kept_jobs: Sequence[str] = ()
    products: Sequence[str] = ()


@dataclass(frozen=True)
class StoredCampaign:
    """`key` is a hash of the request that began it, and `studies_made` counts the studies of all its steps."""

    status: CampaignStatus
    key: str
    revision: int
    live: bool
    work: Work
    studies_made: int

    @property
    def is_running(self) -> bool:
        return self.live and self.status.state == "running"


class Campaigns:
    def __init__(self, database: Database) -> None:
        self._campaigns = database.campaigns
        self._studies = database.studies
        self._artifacts = database.artifacts

    def prepare(self) -> None:
        self._campaigns.create_index("key")
        self._campaigns.create_index("settled")
        for made in (self._studies, self._artifacts):
            made.create_index("campaign")

    def create(self, campaign_id: str, kind: str, name: str, options: object, key: str) -> StoredCampaign:
        """Hidden until its first step is recorded. It comes before that step's work, so that none is ownerless."""
        campaign: Document = {
            "_id": campaign_id,
            "kind": kind,
            "name": name,
            "created": now(),
            "key": key,
            # JSON text, so that no key of a user's can mean anything to MongoDB.
            "options": to_json(options),
            "result": to_json(None),
            "state": "running",
            "work": {},
            "studies_made": 0,
            "revision": 0,
            "live": False,
            "settled": False,
            **owners.stamp(),
        }
        self._campaigns.insert_one(campaign)
        return _stored(campaign)

    def find(self, campaign_id: str) -> StoredCampaign | None:
        """Hidden or not."""
        campaign = self._campaigns.find_one({"_id": campaign_id})
        return _stored(campaign) if campaign else None

    def get(self, kind: str, campaign_id: str) -> StoredCampaign:
        return _stored(self._get(kind, campaign_id))

    def latest(
        self, kind: str, offset: int = 0, limit: int = 100, key: str | None = None, search: str = ""
    ) -> list[StoredCampaign]:
        """With a `key`, those that the same request of the same user began."""
        wanted = {"kind": kind, "live": True} | named_like(search)
        wanted |= owners.visible() if key is None else {"key": key} | owners.resumable()
        return list(map(_stored, self._campaigns.find(wanted, sort=[("created", -1)], skip=offset, limit=limit)))

    def own(self, kind: str, campaign_id: str) -> StoredCampaign:
        """As `get`, for one who would change it."""
        return _stored(owners.require_owner(self._get(kind, campaign_id), kind))

    def set_private(self, kind: str, campaign_id: str, private: bool) -> None:
        """With all that it has made."""
        products, change = self.own(kind, campaign_id).work.products, {"$set": {"private": private}}
        self._campaigns.update_one({"_id": campaign_id}, change)
        self._studies.update_many({"campaign": campaign_id}, change)
        self._artifacts.update_many({"$or": [{"campaign": campaign_id}, {"_id": {"$in": products}}]}, change)

    def rename(self, kind: str, campaign_id: str, name: str) -> None:
        self.own(kind, campaign_id)
        self._campaigns.update_one({"_id": campaign_id}, {"$set": {"name": name}})

    def unsettled(self) -> list[StoredCampaign]:
        return list(map(_stored, self._campaigns.find({"settled": False})))

    def any_unsettled(self) -> bool:
        return bool(self._campaigns.count_documents({"settled": False}, limit=1))

    def studies_of(self, campaign_id: str) -> list[str]:
        return self._studies.distinct("_id", {"campaign": campaign_id, "live": True})

    def jobs_of(self, campaign_id: str) -> dict[str, str]:
        """Each job's kind, by its id."""
        return {job["_id"]: job["kind"] for job in self._artifacts.find({"campaign": campaign_id}, ["kind"])}

    def record_step(self, before: StoredCampaign, result: object, work: Work) -> None:
        is_running = bool(work.studies or work.jobs)
        state, message = ("running", work.activity) if is_running else ("finished", "")
        self._advance(
            before,
            live=True,
            state=state,
            message=message,
            result=to_json(result),
            work=asdict(work),
            studies_made=before.studies_made + len(work.studies),
        )

    def record_failure(self, before: StoredCampaign, failure: str) -> None:
        self._advance(before, state="failed", failure=failure, message="", work={})

    def record_progress(self, campaign: StoredCampaign, message: str) -> None:
        if message != campaign.status.message:
            self._campaigns.update_one(_unchanged(campaign), {"$set": {"message": message}})

    def hide(self, campaign_id: str) -> None:
        """The first write of a deletion, which whoever next settles the campaign completes."""
        change = {"$set": {"live": False, "settled": False, "work": {}}, "$inc": {"revision": 1}}
        self._campaigns.update_one({"_id": campaign_id}, change)

    def settle(self, campaign: StoredCampaign) -> None:
        if campaign.live:
            self._campaigns.update_one(_unchanged(campaign), {"$set": {"settled": True}})
        else:
            self._campaigns.delete_one(_unchanged(campaign))

    def _get(self, kind: str, campaign_id: str) -> Document:
        if campaign := self._campaigns.find_one({"_id": campaign_id, "kind": kind, "live": True} | owners.visible()):
            return owners.used(campaign)
        raise NotFoundError(f"there is no {kind} {campaign_id!r}")

    def _advance(self, before: StoredCampaign, **fields: object) -> None:
        self._campaigns.update_one(_unchanged(before), {"$set": fields, "$inc": {"revision": 1}})


def _unchanged(campaign: StoredCampaign) -> Document:
    return {"_id": campaign.status.id, "revision": campaign.revision}


def _stored(campaign: Document) -> StoredCampaign:
    parsed = {field: json.loads(campaign[field]) for field in ("options", "result")}
    status: CampaignStatus = CampaignStatus.model_validate(campaign | parsed | {"id": campaign["_id"]})
    plain = {field: campaign[field] for field in ("key", "revision", "live", "studies_made")}
    return StoredCampaign(status=status, work=Work(**campaign["work"]), **plain)
