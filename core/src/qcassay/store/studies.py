"""Studies: submitting, following, steering and reading them."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from qcassay.core.errors import InputError, NotFoundError
from qcassay.core.queue import Outcome
from qcassay.core.results import Results
from qcassay.core.sampling import fair_structure_order
from qcassay.core.status import Artifact, Receipt, StudyStatus
from qcassay.core.structure import Structure
from qcassay.core.study import Study
from qcassay.core.submission import Submission, build_study
from qcassay.methods import Method, parse_method
from qcassay.methods.names import MethodName
from qcassay.methods.parsing import stored_method
from qcassay.store import owners, study_file
from qcassay.store.artifacts import Artifacts
from qcassay.store.bundles import Bundles
from qcassay.store.calculations import GEOMETRY, Calculations, structure_of
from qcassay.store.documents import Database, Document, named_like, new_id, now
from qcassay.store.engines import Engines
from qcassay.store.files import Files
from qcassay.store.locks import Locks
from qcassay.store.progress import Progress
from qcassay.store.study_file import StudyFile

_LONGEST_SUBMISSION = timedelta(minutes=30)


class Studies:
    """A study is `live` from the last step of its submission to the first of its deletion, and hidden otherwise."""

    def __init__(
        self,
        database: Database,
        calculations: Calculations,
        bundles: Bundles,
        files: Files,
        artifacts: Artifacts,
        engines: Engines,
        progress: Progress,
    ) -> None:
        self._studies = database.studies
        self._meta = database.meta
        self._locks = Locks(database)
        self._calculations = calculations
        self._bundles = bundles
        self._files = files
        self._artifacts = artifacts
        self._engines = engines
        self._progress = progress

    def prepare(self) -> None:
        self._studies.create_index("idempotency_key")
        self._studies.create_index("created")
        self._studies.create_index(["cancelled", "keys"])

    def build(self, submission: Submission) -> Study:
        """Check a submission, whose methods may be those that only workers have."""
        owners.actor().keeps_private |= submission.private
        statuses = self._engines.statuses() if submission.leaves_a_choice else []
        return build_study(submission, self._engines.registry(), [each.engine for each in statuses if each.found])

    def submit(
        self,
        study: Study,
        idempotency_key: str | None = None,
        imported: Iterable[Outcome] | None = None,
        study_id: str | None = None,
        campaign: str | None = None,
        surface: str | None = None,
    ) -> Receipt:
        """Queue a study. Where this user has used the key before, that study is resumed in place of a new one."""
        notes = self._engines.missing([method.engine for method in study.methods])
        if notes and self._engines.are_final:
            raise InputError(notes[0])
        size = len(study.structures) * len(study.methods)
        owners.actor().is_writing = True
        turn = f"submission {idempotency_key} of {owners.actor().user}"
        with self._locks.hold(turn) if idempotency_key else contextlib.nullcontext():
            if idempotency_key and (earlier := self._resume(study, idempotency_key)):
                return Receipt(id=earlier, calculations=size, reused=size, notes=notes)
            study_id = study_id or new_id()
            reused = self._create(
                study, study_id, idempotency_key, imported, {"campaign": campaign, "surface": surface}
            )
        return Receipt(id=study_id, calculations=size, reused=reused, notes=notes)

    def _resume(self, study: Study, idempotency_key: str) -> str | None:
        same = {"idempotency_key": idempotency_key, "keys": _keys(study), "live": True} | owners.resumable()
        if owners.actor().keeps_private:
            same["private"] = True
        if (earlier := self._studies.find_one(same)) and earlier["cancelled"]:
            self._reschedule(earlier)
        return earlier["_id"] if earlier else None

    def _create(
        self,
        study: Study,
        study_id: str,
        idempotency_key: str | None,
        imported: Iterable[Outcome] | None,
        made_for: Document,
    ) -> int:
        """Returns how many of its calculations are reused."""
        # An import brings the files that it can, and may need no others.
        needing_files = study.methods if imported is None else ()
        self._check_files(needing_files)
        keys, structures = _keys(study), list(study.structures.values())
        identities = [structure.identity for structure in structures]
        document: Document = {
            "_id": study_id,
            "live": False,
            "cancelled": False,
            "created": now(),
            "idempotency_key": idempotency_key,
            **made_for,
            "name": study.name,
            "methods": [method.name for method in study.methods],
            "keys": keys,
            "files": sorted({file_id for method in study.methods for file_id in method.files}),
            "reference": study.reference,
            "properties": sorted(study.properties),
            "priority": study.priority,
            "structures": len(structures),
            "tasks": len(study.tasks),
            "retries": self._retries(),
            "schedule": {"id": new_id()},
            **owners.stamp(),
        }
        self._studies.insert_one(document)
        try:
            # Only from here on does a deletion see that the files are needed.
            self._check_files(needing_files)
        except InputError:
            self._purge(document)
            raise
        self._files.write(study_id, packed := study_file.pack(study, identities))
        order = fair_structure_order(StudyFile(packed).tasks())
        del packed
        before = self._calculations.register(study_id, dict(zip(identities, structures, strict=True)))
        self._calculations.record(imported or (), study_id)
        self._adopt_unchanged(study, {i: s for i, s in zip(identities, structures, strict=True) if i in before})
        known = self._calculations.summaries(identities, keys, among=before if imported is None else None)
        schedule = self._bundles.schedule(document, study.methods, structures, identities, known, order)
        self._studies.update_one({"_id": study_id}, {"$set": {"live": True, "schedule": schedule}})
        reused = known.done | known.failed | self._queued_before(identities, keys, before)
        return int(reused.sum())

    def submit_once(self, study: Study, study_id: str, campaign: str) -> None:
        """A campaign's study, unless it is there. What an interrupted attempt left is cleared away first."""
        self.purge_interrupted(campaign)
        if not self._studies.count_documents({"_id": study_id}):
            self.submit(study, study_id=study_id, campaign=campaign)

    def status(self, study_id: str) -> StudyStatus:
        return self._status(self._get(study_id))

    def latest(self, offset: int = 0, limit: int = 100, campaigns: bool = True, search: str = "") -> list[StudyStatus]:
        """Without `campaigns`, the studies that they made are left out, and so are those that check a scan."""
        wanted = {"live": True} | named_like(search) | ({} if campaigns else {"campaign": None, "surface": None})
        found = self._studies.find(wanted | owners.visible(), sort=[("created", -1)], skip=offset, limit=limit)
        return [self._status(study) for study in found]

    def revision(self, study_id: str) -> tuple[int, ...]:
        """Changes whenever the study's results do: a key for caches."""
        counts = self.status(study_id).counts
        return counts.done, counts.failed

    def results(self, study_id: str) -> Results:
        study, file = self._get(study_id), self.file(study_id)
        known = self._calculations.summaries(file.identities(), study["keys"])
        return Results(
            methods=tuple(study["methods"]),
            reference=study["reference"],
            structures=file.structures(),
            tasks=file.tasks(),
            energies_hartree=known.energies_hartree,
            cpu_seconds=np.nan_to_num(known.cpu_seconds),
            multiplicities=known.multiplicities.astype(np.int16),
            failed=known.failed,
            flag_values=known.flag_values,
            shifts_kcal_mol=np.array([MethodName.split(name).shift_kcal_mol for name in study["methods"]]),
        )

    def records(
        self, study_id: str, rows: Sequence[int] | None = None
    ) -> Iterator[tuple[str, Structure, list[bytes | None]]]:
        """For each structure, or those of `rows`: its name, itself, and each method's `Calculation` as JSON."""
        keys, file = self._get(study_id)["keys"], self.file(study_id)
        names, identities = file.names(), file.identities()
        if rows is not None:
            names, identities = [names[row] for row in rows], [identities[row] for row in rows]
        documents = self._calculations.find(identities, [*GEOMETRY, *(f"records.{key}" for key in keys)])
        for name, document in zip(names, documents, strict=True):
            yield name, structure_of(document), [document.get("records", {}).get(key) for key in keys]

    def keys(self, study_id: str) -> list[str]:
        """The hash of each method's settings, as they were when the study was submitted."""
        return self._get(study_id)["keys"]

    def file(self, study_id: str) -> StudyFile:
        return self._file(self._get(study_id))

    def _file(self, study: Document) -> StudyFile:
        return StudyFile(self._files.read(study["_id"]))

    def artifacts(self, study_id: str) -> list[Artifact]:
        """The surfaces and pair potentials that its methods name."""
        return self._artifacts.named_by(self._get(study_id))

    def hidden(self, study_ids: Iterable[str]) -> set[str]:
        """Those that are private to others."""
        wanted = set(study_ids)
        return wanted - set(self._studies.distinct("_id", {"_id": {"$in": list(wanted)}} | owners.visible()))

    def set_private(self, study_id: str, private: bool) -> None:
        owners.require_owner(self._get(study_id), "study")
        self._studies.update_one({"_id": study_id}, {"$set": {"private": private}})
        self._artifacts.follow_privacy(study_id, private)

    def rename(self, study_id: str, name: str) -> None:
        self._to_steer(study_id)
        self._studies.update_one({"_id": study_id}, {"$set": {"name": name}})

    def require_steerable(self, study_id: str) -> None:
        """For whatever would change the study's answer."""
        self._to_steer(study_id)

    def prioritise(self, study_id: str, priority: int) -> None:
        self._to_steer(study_id)
        if before := self._studies.find_one_and_update({"_id": study_id}, {"$set": {"priority": priority}}):
            self._bundles.shift_priority(before["schedule"]["id"], priority - before["priority"])

    def cancel(self, study_id: str) -> None:
        """Results are kept, and other studies go on with any calculations that they share."""
        study = self._to_steer(study_id)
        status = self._status(study)
        if status.state != "finished":
            # Other studies may have computed more of it than its own workers have counted.
            count = {"done": status.counts.done, "failed": status.counts.failed, "arrivals": None, "at": now()}
            self._studies.update_one({"_id": study_id}, {"$set": {"cancelled": True, "count": count}})
        if status.counts.done < status.counts.total:
            self._bundles.withdraw(study_id)

    def reschedule(self, study_id: str, retry: bool = False) -> None:
        """Queue afresh all that the study lacks, and its failures too if `retry`. A cancelled study resumes."""
        self._reschedule(self._to_steer(study_id), retry)

    def _reschedule(self, study: Document, retry: bool = False) -> None:
        """Workers go on with what they hold, and the new bundles leave that to them."""
        study_id, retries = study["_id"], self._retries()
        file, registry = self._file(study), self._engines.registry()
        identities, order = file.identities(), fair_structure_order(file.tasks())
        structures = [structure_of(document) for document in self._calculations.find(identities, GEOMETRY)]
        properties = frozenset(study["properties"])
        methods = [
            stored_method(*each, properties, registry) for each in zip(study["methods"], study["keys"], strict=True)
        ]
        known = self._calculations.summaries(identities, study["keys"])
        study["schedule"] = {"id": new_id()}
        schedule = self._bundles.schedule(study, methods, structures, identities, known, order, retry)
        replaced = self._studies.find_one_and_update(
            {"_id": study_id}, {"$set": {"schedule": schedule, "cancelled": False, "retries": retries}}
        )
        self._bundles.remove(replaced["schedule"]["id"] if replaced else schedule["id"])

    def delete(self, study_id: str) -> None:
        """Calculations go with it, but for those on structures that another study has."""
        study = owners.require_owner(self._get(study_id), "study")
        self._studies.update_one({"_id": study_id}, {"$set": {"live": False}})
        self._purge(study)

    def purge_abandoned(self) -> None:
        """Clear away what an interrupted submission or deletion left."""
        for study in self._studies.find({"live": False, "created": {"$lt": now() - _LONGEST_SUBMISSION}}):
            self._purge(study)

    def purge_interrupted(self, campaign: str) -> None:
        """The same at once, for the holder of a campaign's lock, beside whom nobody submits its studies."""
        for study in self._studies.find({"campaign": campaign, "live": False}):
            self._purge(study)

    def _purge(self, study: Document) -> None:
        for schedule_id in {study["schedule"]["id"], *self._bundles.withdraw(study["_id"])}:
            self._bundles.remove(schedule_id)
        with contextlib.suppress(NotFoundError):
            self._calculations.unregister(study["_id"], self._file(study).identities())
        self._files.delete(study["_id"])
        self._studies.delete_one({"_id": study["_id"]})
        self._artifacts.purge_deleted()

    def _get(self, study_id: str) -> Document:
        if study := self._studies.find_one({"_id": study_id, "live": True} | owners.visible()):
            return owners.used(study)
        raise NotFoundError(f"there is no study {study_id!r}")

    def _to_steer(self, study_id: str) -> Document:
        return owners.require_owner(self._get(study_id), "study", or_unowned=True)

    def _check_files(self, methods: Sequence[Method]) -> None:
        for method in methods:
            for file_id, kind in method.files.items():
                if not self._artifacts.is_finished(kind, file_id):
                    raise InputError(f"method {method.name}: there is no finished {kind.replace('_', ' ')} {file_id}")

    def _adopt_unchanged(self, study: Study, stored: Mapping[bytes, Structure]) -> None:
        """Results of an engine's previous revision serve wherever the present one would give the same."""
        registry = self._engines.registry().previous
        for method in study.methods if stored else ():
            earlier, key = (each.key(study.properties) for each in (parse_method(method.name, registry), method))
            if earlier != key and self._studies.count_documents({"keys": earlier}, limit=1):
                unchanged = [identity for identity, structure in stored.items() if method.is_unchanged(structure)]
                self._calculations.copy(unchanged, earlier, key)

    def _retries(self) -> int:
        """Rises whenever a retry reports, and so may have mended a failure that other studies share."""
        return self._meta.distinct("retries", {"_id": "store"})[0]

    def _queued_before(
        self, identities: Sequence[bytes], keys: Sequence[str], before: dict[bytes, list[str]]
    ) -> NDArray[np.bool_]:
        """(structures, methods): wanted by an earlier study, or by an equal structure earlier in this one."""
        others = {"_id": {"$in": list({other for studies in before.values() for other in studies})}, "cancelled": False}
        wanted = {other["_id"]: np.isin(keys, other["keys"]) for other in self._studies.find(others, ["keys"])}
        queued = np.zeros((len(identities), len(keys)), bool)
        seen = set()
        for row, identity in enumerate(identities):
            if identity in seen:
                queued[row] = True
            for other in before.get(identity, ()):
                queued[row] |= wanted.get(other, False)
            seen.add(identity)
        return queued

    def _status(self, study: Document) -> StudyStatus:
        status = self._progress.status(study)
        counts = status.counts
        has_ended_with_failures = counts.failed and not (counts.waiting or counts.running or study["cancelled"])
        if has_ended_with_failures and study["retries"] != self._retries():
            self._reschedule(study)
            return self.status(study["_id"])
        return status


def _keys(study: Study) -> list[str]:
    return [method.key(study.properties) for method in study.methods]
