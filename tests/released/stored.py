"""The files that the release wrote, and what its routes said of them. `version_1/write.py` made both."""

import gzip
import json
import zipfile
from pathlib import Path

import bson
import pymongo

from tests.conftest import new_database

FILES = Path(__file__).parent / "version_1"
SAID = json.loads(gzip.decompress((FILES / "answers.json.gz").read_bytes()))
IDS = SAID["ids"]
TOKEN = "qca_" + "0" * 64


def live_database(mongod):
    """The URI of a new database, just as a killed server of the release left it."""
    uri = new_database(mongod)
    with pymongo.MongoClient(uri) as client:
        database = client.get_default_database()
        for name in ("backup.zip", "queue.zip"):
            with zipfile.ZipFile(FILES / name) as archive:
                for member in archive.namelist():
                    if member.endswith(".bson") and (documents := bson.decode_all(archive.read(member))):
                        database[member.removesuffix(".bson")].insert_many(documents)
        with zipfile.ZipFile(FILES / "queue.zip") as archive:
            for collection, indexes in json.loads(archive.read("indexes.json")).items():
                database.command("createIndexes", collection, indexes=indexes)
    return uri


def cut_to(value, like):
    """`value` without the fields that `like` lacks, since a later release may add some."""
    if isinstance(value, dict) and isinstance(like, dict):
        return {key: cut_to(value[key], like[key]) for key in like if key in value}
    if isinstance(value, list) and isinstance(like, list) and len(value) == len(like):
        return list(map(cut_to, value, like))
    return value


def calculations(client, study_id):
    return [each.model_dump(mode="json") for each in client.studies.calculations(study_id)]
