"""Calculations, kept in one document for each structure, so that studies share them and millions read quickly.

Beside the geometry and the ids of its `studies`, a document has five maps from a method's key: `records` (the whole
calculation as JSON), `summaries` (its numbers, packed), `flags` (where it has any), `failures` (for a failed one,
the bundle that tried it) and `needs` (what each attempt lacked, where a node or a limit made it fail).
"""

import math
import struct
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pymongo import UpdateOne
from pymongo.errors import BulkWriteError

from qcassay.core.jsonable import to_json
from qcassay.core.queue import MOST_ATTEMPTS, Needs, Outcome
from qcassay.core.structure import Fragment, Structure
from qcassay.store.documents import Database, Document, in_chunks

GEOMETRY = ("symbols", "coordinates", "charge", "multiplicity", "fragments")

_DUPLICATE_KEY = 11000
_SUMMARY = struct.Struct("<3d")
_ABSENT = _SUMMARY.pack(math.nan, math.nan, 0)


class Summaries(NamedTuple):
    """Each is (structures, keys). A failure has CPU seconds but no energy; what has not run has neither.

    A failure is `provisional` while a better worker may still try it.
    """

    energies_hartree: NDArray[np.float64]
    cpu_seconds: NDArray[np.float64]
    multiplicities: NDArray[np.float64]
    flag_values: dict[str, NDArray[np.float32]]
    provisional: NDArray[np.bool_]

    @property
    def done(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.energies_hartree)

    @property
    def failed(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.cpu_seconds) & ~self.done


class Calculations:
    def __init__(self, database: Database) -> None:
        self._structures = database.structures
        self._studies = database.studies

    def register(self, study_id: str, structures: Mapping[bytes, Structure]) -> dict[bytes, list[str]]:
        """Add the study to each structure. For those that were there already, the studies that came before it."""
        earlier: dict[bytes, list[str]] = {}
        for chunk in in_chunks(list(structures)):
            missing = list(chunk)
            # A second turn is needed only if another study's deletion removes a structure meanwhile.
            while existing := self._insert_new(study_id, missing, structures):
                self._structures.update_many({"_id": {"$in": existing}}, {"$addToSet": {"studies": study_id}})
                for found in self._structures.find({"_id": {"$in": existing}, "studies": study_id}, ["studies"]):
                    earlier[found["_id"]] = found["studies"][: found["studies"].index(study_id)]
                missing = [identity for identity in existing if identity not in earlier]
        return earlier

    def unregister(self, study_id: str, identities: Sequence[bytes]) -> None:
        """Remove the study, and with it the structures and calculations that no other study has."""
        for chunk in in_chunks(identities):
            self._structures.delete_many({"_id": {"$in": chunk}, "studies": [study_id]})
            self._structures.update_many({"_id": {"$in": chunk}}, {"$pull": {"studies": study_id}})

    def record(self, outcomes: Iterable[Outcome], bundle_id: str) -> None:
        """The first energy stays for good; only a failure can be replaced."""
        by_structure = (list(group) for _, group in groupby(outcomes, lambda outcome: outcome.structure_id))
        while groups := list(islice(by_structure, 2000)):
            written = self._structures.bulk_write([_write(group, bundle_id) for group in groups], ordered=False)
            # One write for a structure is several times faster, but does nothing if any of its energies is there.
            singly = [[outcome] for group in groups if len(group) > 1 for outcome in group]
            if singly and written.matched_count < len(groups):
                self._structures.bulk_write([_write(group, bundle_id) for group in singly], ordered=False)
            self._tell_cancelled_studies(list(chain.from_iterable(groups)))

    def copy(self, identities: Sequence[bytes], source: str, target: str) -> None:
        """Energies under one key to another that has none."""
        fields = {f"{name}.{target}": f"${name}.{source}" for name in ("records", "summaries", "flags")}
        absent = {f"summaries.{target}": None, f"failures.{source}": None, f"summaries.{source}": {"$exists": True}}
        for chunk in in_chunks(identities):
            self._structures.update_many({"_id": {"$in": chunk}} | absent, [{"$set": fields}])

    def find(self, identities: Sequence[bytes], fields: Sequence[str]) -> Iterator[Document]:
        """A document for each identity, in order; empty where the structure has been deleted."""

        def fetch(chunk: Sequence[bytes]) -> list[Document]:
            found = self._structures.find({"_id": {"$in": chunk}}, fields, batch_size=len(chunk) + 1)
            by_identity = {document["_id"]: document for document in found}
            return [by_identity.get(identity, {}) for identity in chunk]

        # Two chunks at a time, so that the database reads one while Python decodes the other.
        with ThreadPoolExecutor(2) as threads:
            for chunks in in_chunks(list(in_chunks(identities, 2000)), 8):
                for documents in threads.map(fetch, chunks) if len(chunks) > 1 else map(fetch, chunks):
                    yield from documents

    def summaries(
        self, identities: Sequence[bytes], keys: Sequence[str], among: Container[bytes] | None = None
    ) -> Summaries:
        """Structures that are not `among` those given are known to have no calculations, and are not looked up."""
        shape = (len(identities), len(keys))
        columns = {key: column for column, key in enumerate(keys)}
        rows = [row for row, identity in enumerate(identities) if among is None or identity in among]
        packed = bytearray()
        flag_values: dict[str, NDArray[np.float32]] = {}
        provisional = np.zeros(shape, bool)
        documents = self.find([identities[row] for row in rows], ["summaries", "flags", "needs"])
        for row, document in zip(rows, documents, strict=True):
            for key in document.get("needs", ()):
                if key in columns:
                    provisional[row, columns[key]] = needs_of(document, key) is not None
            summaries = document.get("summaries", {})
            packed += b"".join([summaries.get(key, _ABSENT) for key in keys])
            for key, flags in document.get("flags", {}).items():
                for name, value in flags if key in columns else ():
                    if name not in flag_values:
                        flag_values[name] = np.full(shape, np.nan, np.float32)
                    flag_values[name][row, columns[key]] = value
        numbers = np.full((3, *shape), np.frombuffer(_ABSENT, "<f8")[:, None, None])
        numbers[:, rows] = np.frombuffer(packed, "<f8").reshape(len(rows), len(keys), 3).transpose(2, 0, 1)
        energies, seconds, multiplicities = numbers
        return Summaries(energies, seconds, multiplicities, flag_values, provisional)

    def _tell_cancelled_studies(self, outcomes: Sequence[Outcome]) -> None:
        """No worker counts for them, so their `arrivals` say when to count again."""
        wanting: Document = {"cancelled": True, "keys": {"$in": list({outcome.key for outcome in outcomes})}}
        if self._studies.find_one(wanting, ["_id"]):
            identities = list({bytes.fromhex(outcome.structure_id) for outcome in outcomes})
            sharing = self._structures.distinct("studies", {"_id": {"$in": identities}})
            self._studies.update_many(wanting | {"_id": {"$in": sharing}}, {"$inc": {"arrivals": 1}})

    def _insert_new(self, study_id: str, identities: list[bytes], structures: Mapping[bytes, Structure]) -> list[bytes]:
        """Returns the identities that were not new."""
        known = set(self._structures.distinct("_id", {"_id": {"$in": identities}}))
        new = [identity for identity in identities if identity not in known]
        try:
            if new:
                documents = (_document(identity, structures[identity], study_id) for identity in new)
                self._structures.insert_many(documents, ordered=False)
        except BulkWriteError as error:
            clashes = error.details["writeErrors"]
            if not clashes or any(clash["code"] != _DUPLICATE_KEY for clash in clashes):
                raise
            known.update(new[clash["index"]] for clash in clashes)
        return list(known)


def structure_of(document: Document) -> Structure:
    coordinates: Any = tuple(struct.iter_unpack("<3d", document["coordinates"]))
    fragments = tuple(Fragment(tuple(atoms), *state) for atoms, *state in document.get("fragments", ()))
    symbols = tuple(document["symbols"].split())
    return Structure(symbols, coordinates, document["charge"], document["multiplicity"], fragments)


def needs_of(document: Document, key: str) -> Needs | None:
    """What another attempt at a failed calculation needs, if there is to be one."""
    attempts = document.get("needs", {}).get(key, ())
    return Needs.of_all([Needs(**each) for each in attempts]) if 0 < len(attempts) < MOST_ATTEMPTS else None


def _document(identity: bytes, structure: Structure, study_id: str) -> Document:
    numbers = chain.from_iterable(structure.coordinates_angstrom)
    return {
        "_id": identity,
        "symbols": " ".join(structure.symbols),
        "coordinates": struct.pack(f"<{3 * len(structure.symbols)}d", *numbers),
        "charge": structure.charge,
        "multiplicity": structure.multiplicity,
        "studies": [study_id],
    } | ({"fragments": list(map(astuple, structure.fragments))} if structure.fragments else {})


def _write(outcomes: Sequence[Outcome], bundle_id: str) -> UpdateOne:
    """Outcomes on one structure, written only if none of them has an energy yet."""
    fields: Document = {}
    attempts: Document = {}
    lack_energies = []
    for outcome in outcomes:
        key, calculation = outcome.key, outcome.calculation
        energy, multiplicity = calculation.energy_hartree, calculation.multiplicity or 0
        numbers = (math.nan, 0) if energy is None else (energy, multiplicity)
        fields |= {
            f"records.{key}": to_json(calculation),
            f"summaries.{key}": _SUMMARY.pack(numbers[0], calculation.cpu_seconds, numbers[1]),
            f"flags.{key}": [(flag.name, 1.0 if flag.value is None else flag.value) for flag in calculation.flags],
            f"failures.{key}": bundle_id if energy is None else None,
        }
        if outcome.needs and energy is None:
            attempts[f"needs.{key}"] = outcome.needs.model_dump()
        else:
            fields[f"needs.{key}"] = None
        lack_energies.append(
            {"$or": [{f"summaries.{key}": {"$exists": False}}, {f"failures.{key}": {"$exists": True}}]}
        )
    change = {
        "$set": {field: value for field, value in fields.items() if value},
        "$unset": {field: "" for field, value in fields.items() if not value},
    } | ({"$addToSet": attempts} if attempts else {})
    return UpdateOne({"_id": bytes.fromhex(outcomes[0].structure_id), "$and": lack_energies}, change)
