"""A pair potential names the study whose ranking it joins in a field, and no longer by its own name."""

from qcassay.store.documents import Database


def migrate(database: Database) -> None:
    fitted = {"kind": "pair_potential", "name": {"$regex": "^study [0-9a-f]+$"}, "study": {"$exists": False}}
    database.artifacts.update_many(fitted, [{"$set": {"study": {"$substrCP": ["$name", len("study "), 200]}}}])
