"""Fair shares of the workers between users."""

from collections.abc import Sequence
from datetime import datetime

from pymongo import WriteConcern

from qcassay.store.documents import Database, now

_HALF_LIFE_SECONDS = 60.0


def share_of(owner: str | None) -> str:
    """With a prefix, since FireWorks would turn a name that looks like a date into one."""
    return f"user:{owner or ''}"


class Shares:
    """A free core goes to the user who holds the fewest. Between equals, as with a single core, it goes to the one
    who has had the least time lately."""

    def __init__(self, database: Database) -> None:
        # Nothing is lost with it, so it does not wait for the journal.
        self._served = database.shares.with_options(write_concern=WriteConcern(j=False))
        self._leases = database.leases

    def in_turn(self, shares: Sequence[str]) -> Sequence[str]:
        if len(shares) < 2:
            return shares
        served = {
            each["_id"]: each["seconds"] * 0.5 ** ((now() - each["at"]).total_seconds() / _HALF_LIFE_SECONDS)
            for each in self._served.find({"_id": {"$in": shares}})
        }
        return sorted(shares, key=lambda share: (self._leases.count_documents({"share": share}), served.get(share, 0)))

    def charge(self, share: str, since: datetime) -> None:
        """For a core that it has held until now."""
        at = now()
        half_lives = {"$divide": [{"$subtract": [at, {"$ifNull": ["$at", at]}]}, 1000 * _HALF_LIFE_SECONDS]}
        before = {"$multiply": [{"$ifNull": ["$seconds", 0]}, {"$pow": [0.5, half_lives]}]}
        seconds = {"$add": [before, (at - since).total_seconds()]}
        self._served.update_one({"_id": share}, [{"$set": {"seconds": seconds, "at": at}}], upsert=True)
