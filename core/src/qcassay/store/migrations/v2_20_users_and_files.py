"""Each token gets a user, and studies and bundles list the stored files that their methods name.

Nothing tells who made an old study, artifact or campaign, so those stay without an owner.
"""

from qcassay.store.documents import Database

_MADE_BY_THE_SERVER = ["data folder", "sign-in link", "dashboard"]


def migrate(database: Database) -> None:
    is_session = {"$and": [{"$eq": ["$name", "dashboard"]}, {"$gt": ["$expires", None]}]}
    user = {"$cond": [{"$in": ["$name", _MADE_BY_THE_SERVER]}, "admin", "$name"]}
    database.tokens.update_many({"user": {"$exists": False}}, [{"$set": {"user": user, "session": is_session}}])

    names = {"$reduce": {"input": "$methods", "initialValue": "", "in": {"$concat": ["$$value", " ", "$$this"]}}}
    named = {"$regexFindAll": {"input": names, "regex": "(?:pip|pp):([0-9a-f]+)"}}
    files = {"$map": {"input": named, "in": {"$arrayElemAt": ["$$this.captures", 0]}}}
    for collection in (database.studies, database.bundles):
        collection.update_many({"files": {"$exists": False}}, [{"$set": {"files": files}}])
