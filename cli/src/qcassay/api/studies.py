"""Running a study on a data folder's own service, which is started for the call unless it is running."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from qcassay.analysis.selection.options import Budget, RaceRules, StudyQuery
from qcassay.api.inputs import FilePath, Note, Structures, named_structures, warn
from qcassay.api.results import Calculations
from qcassay.api.service import connected
from qcassay.client import Client
from qcassay.core.campaign import CampaignStatus
from qcassay.core.data_folder import default_data_folder
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.ranking import Ranking
from qcassay.core.readers.ensembles import relative_energies
from qcassay.core.readers.smiles import SMILES_SUFFIXES
from qcassay.core.readers.structures import Frame
from qcassay.core.readers.study_file import StudyFile, read_study
from qcassay.core.status import StudyStatus
from qcassay.core.submission import Submission
from qcassay.core.tabular import Tabular
from qcassay.core.task import Task
from qcassay.core.validation import validated, validated_among
from qcassay.methods.names import split_names

_NO_STRUCTURES = (".toml", *SMILES_SUFFIXES)


@dataclass(frozen=True)
class StudyRun(Tabular):
    """A finished study. Its table is that of its `ranking`, or of its `calculations` where it has no tasks.

    The `status` of a race is that of its campaign.
    """

    status: StudyStatus | CampaignStatus
    ranking: Ranking | None
    data: Path
    server: str | None

    @cached_property
    def calculations(self) -> Calculations:
        """Read when they are first asked for, since a study may have millions."""
        studies = [self.status.id] if isinstance(self.status, StudyStatus) else self.status.result["studies"].values()
        with self.connect() as client:
            found = (each for study_id in dict.fromkeys(studies) for each in client.studies.calculations(study_id))
            # A race's studies share the reference's.
            return Calculations(tuple({(each.structure, each.method): each for each in found}.values()))

    def connect(self) -> AbstractContextManager[Client]:
        """A client of the service that holds the study, for all that the REST API can do with it."""
        return connected(self.data, self.server)

    def columns(self) -> dict[str, list[Any]]:
        return (self.calculations if self.ranking is None else self.ranking).columns()

    def caption(self) -> str:
        return "" if self.ranking is None else self.ranking.caption()


def run_study(
    study: FilePath | Submission | Mapping[str, Any] | Structures | None = None,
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
    relative energies. `options` may hold a study file's keys, such as its `reference`, or `smiles` or `sets` in place
    of `study`. The other `options` are the ranking's, and with `race=True` the race's.
    """
    keys = StudyFile.model_fields.keys() - Budget.model_fields.keys()
    settings = {name: options.pop(name) for name in keys if name in options}
    if methods is not None:
        settings["methods"] = split_names([methods] if isinstance(methods, str) else methods)
    query, rules = validated_among((StudyQuery, RaceRules), options)
    submission = _submission(study, tasks, settings)
    folder = Path(data).expanduser().absolute() if data else default_data_folder()
    with connected(folder, server, workers) as client:
        submission = relaxed(client, submission, warn)
        if rules.race:
            race = client.races.wait(start_race(client, submission, query, rules).id)
            return StudyRun(race, client.races.ranking(race.id), folder, server)
        status = client.studies.wait(client.studies.submit(submission).id)
        if status.state == "cancelled":
            raise ConflictError(f"study {status.id} was cancelled; the same call resumes it")
        if status.counts.failed:
            warn(f"{status.counts.failed} of {status.counts.total} calculations failed; `calculations` has the reasons")
        given = query.model_dump(exclude_unset=True)
        ranking = client.rankings.of_study(status.id, **given) if status.tasks else None
    return StudyRun(status, ranking, folder, server)


def relaxed(client: Client, submission: Submission, note: Note) -> Submission:
    """The study as it can be run, which for one with `optimise` is once the workers have relaxed its structures."""
    if not submission.optimise:
        return submission
    relaxation = client.relaxations.wait(client.relaxations.start(submission).id)
    for text in relaxation.result["notes"]:
        note(text)
    return client.relaxations.study(relaxation.id)


def start_race(client: Client, submission: Submission, query: StudyQuery, rules: RaceRules) -> CampaignStatus:
    options = query.model_dump(exclude_defaults=True) | rules.model_dump(exclude_defaults=True, exclude={"race"})
    return client.races.start(submission, **options)


def _submission(study: Any, tasks: Iterable[Task | Mapping[str, Any]] | None, settings: dict[str, Any]) -> Submission:
    is_path = isinstance(study, str | os.PathLike)
    if study is not None and "methods" in settings and not (is_path and Path(study).suffix in _NO_STRUCTURES):
        return _of_structures(study, tasks, {"name": "study"} | settings)
    if tasks is None and (is_path or study is None):
        return read_study(study, warn, given=settings)
    if tasks is None and (
        isinstance(study, Submission) or (isinstance(study, Mapping) and study.keys() & {"name", "methods"})
    ):
        return validated(Submission, dict(study) | settings)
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
