"""Running a study on a data folder's own service, which is started for the call unless it is running."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from qcassay.analysis.selection.options import StudyQuery
from qcassay.api.inputs import FilePath, Structures, named_structures, warn
from qcassay.api.results import Calculations
from qcassay.api.service import connected
from qcassay.client import Client
from qcassay.core.data_folder import default_data_folder
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.ranking import Ranking
from qcassay.core.readers.ensembles import relative_energies
from qcassay.core.readers.structures import Frame
from qcassay.core.readers.study_file import read_study
from qcassay.core.status import StudyStatus
from qcassay.core.submission import StudySettings, Submission
from qcassay.core.tabular import Tabular
from qcassay.core.task import Task
from qcassay.core.validation import validated
from qcassay.methods.names import split_names


@dataclass(frozen=True)
class StudyRun(Tabular):
    """A finished study. Its table is that of its `ranking`, or of its `calculations` where it has no tasks."""

    status: StudyStatus
    ranking: Ranking | None
    data: Path
    server: str | None

    @cached_property
    def calculations(self) -> Calculations:
        """Read when they are first asked for, since a study may have millions."""
        with self.connect() as client:
            return Calculations(tuple(client.studies.calculations(self.status.id)))

    def connect(self) -> AbstractContextManager[Client]:
        """A client of the service that holds the study, for all that the REST API can do with it."""
        return connected(self.data, self.server)

    def columns(self) -> dict[str, list[Any]]:
        return (self.calculations if self.ranking is None else self.ranking).columns()

    def caption(self) -> str:
        return "" if self.ranking is None else self.ranking.caption()


def run_study(
    study: FilePath | Submission | Mapping[str, Any] | Structures,
    methods: str | Iterable[str] | None = None,
    *,
    tasks: Iterable[Task | Mapping[str, Any]] | None = None,
    data: FilePath | None = None,
    server: str | None = None,
    workers: int | None = None,
    **options: Any,
) -> StudyRun:
    """Run a study and rank its methods, as `qcassay run` does. Nothing that the data folder holds is computed again.

    `study` is a study file, or a submission. With `methods` it is structures, whose `tasks` are by default their
    relative energies, and `options` may hold a study's settings, such as its `reference`. The other `options` are the
    ranking's.
    """
    if methods is None:
        submission = _submission(study, tasks)
    else:
        settings = {name: options.pop(name) for name in StudySettings.model_fields if name in options}
        names = split_names([methods] if isinstance(methods, str) else methods)
        submission = _of_structures(study, tasks, {"name": "study", "methods": names} | settings)  # type: ignore[arg-type]
    validated(StudyQuery, options)
    folder = Path(data).expanduser().absolute() if data else default_data_folder()
    with connected(folder, server, workers) as client:
        status = client.studies.wait(client.studies.submit(submission).id)
        if status.state == "cancelled":
            raise ConflictError(f"study {status.id} was cancelled; the same call resumes it")
        if status.counts.failed:
            warn(f"{status.counts.failed} of {status.counts.total} calculations failed; `calculations` has the reasons")
        ranking = client.rankings.of_study(status.id, **options) if status.tasks else None
    return StudyRun(status, ranking, folder, server)


def _submission(study: object, tasks: object) -> Submission:
    if tasks is None and isinstance(study, str | os.PathLike):
        return read_study(Path(study), warn)
    if tasks is None and (isinstance(study, Submission) or (isinstance(study, Mapping) and "methods" in study)):
        return validated(Submission, study)
    raise InputError("give a study file or a submission, or else structures with `methods`")


def _of_structures(
    given: Structures, tasks: Iterable[Task | Mapping[str, Any]] | None, settings: dict[str, Any]
) -> Submission:
    structures = named_structures(given, None, None, warn)
    if tasks is None:
        frames = {name: Frame(each, each.charge, None, ()) for name, each in structures.items()}
        tasks = relative_energies(frames, from_comments=not settings.get("reference"), note=warn)
    named = [asdict(structure) | {"name": name} for name, structure in structures.items()]
    plain = [asdict(task) if isinstance(task, Task) else task for task in tasks]
    return validated(Submission, settings | {"structures": named, "tasks": plain})
