"""A study's `plan` becomes its `schedule`, and the switch for gradients becomes a list of properties."""

from qcassay.store.documents import Database

_OLD_INDEXES = {"bundles": "plan_1_done_1_failed_1_seconds_1", "fireworks": "spec.owner_1"}


def migrate(database: Database) -> None:
    for name in ("studies", "bundles", "leases"):
        database[name].update_many({"plan": {"$exists": True}}, {"$rename": {"plan": "schedule"}})
    database.bundles.update_many({"part_keys": {"$exists": False}}, {"$set": {"part_keys": []}})
    for name, switch in (("studies", "gradients"), ("bundles", "gradient")):
        properties = {"properties": {"$cond": [f"${switch}", ["gradient"], []]}}
        database[name].update_many({switch: {"$exists": True}}, [{"$set": properties}, {"$unset": switch}])
    for name, index in _OLD_INDEXES.items():
        if index in database[name].index_information():
            database[name].drop_index(index)
