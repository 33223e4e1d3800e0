"""Fireworks and leases name whose share of the workers they take. Old ones have no owner, and share one."""

from qcassay.store.documents import Database


def migrate(database: Database) -> None:
    ours = {"spec.work": {"$exists": True}, "spec.share": {"$exists": False}}
    database.fireworks.update_many(ours, {"$set": {"spec.share": "user:"}})
    database.leases.update_many({"share": {"$exists": False}}, {"$set": {"share": "user:", "report_seconds": 0}})
    database.workers.update_many({"until": {"$exists": False}}, [{"$set": {"until": "$seen"}}])
