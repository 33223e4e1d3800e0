"""A job on a worker. It runs by turns, and is paused between them, so that it loses nothing by giving way."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from qcassay.core.errors import CalculationError, NotFoundError, UnavailableError
from qcassay.core.queue import JOBS, JobWork, Offer, Queue
from qcassay.methods.registry import installed
from qcassay.workers.faults import needs_after, require_engines
from qcassay.workers.reporter import Reporter
from qcassay.workers.sandbox import Progress, Sandbox, SandboxError
from qcassay.workers.scratch import new_scratch, require_scratch
from qcassay.workers.settings import WorkerSettings

_ENTRY = "qcassay.workers.jobs:run"
_OUTAGE_SECONDS = 2.0


class RunningJob:
    """Advance `steps` until it is exhausted; `ending` then has the fields of the last report."""

    def __init__(self, queue: Queue, reporter: Reporter, work: JobWork, offer: Offer, settings: WorkerSettings) -> None:
        self.reporter = reporter
        self.sandbox = Sandbox(settings.job_memory_mb, pulse=reporter.beat)
        self.ending: dict[str, Any] = {}
        self.steps = self._run(queue, work, offer, settings)

    def _run(
        self, queue: Queue, work: JobWork, offer: Offer, settings: WorkerSettings
    ) -> Generator[Progress, None, None]:
        with new_scratch() as scratch, self.sandbox:
            (folder := Path(scratch, "inputs")).mkdir()
            inputs, output = {name: folder / Path(name).name for name in work.inputs}, Path(scratch, "output")
            call = (_ENTRY, work.kind, work.options, inputs, output)
            try:
                for name, path in inputs.items():
                    path.write_bytes(queue.read_file(work.inputs[name]))
                with closing(self.sandbox.steps(*call, seconds=settings.time_limit_seconds)) as steps:
                    for step in steps:
                        if isinstance(step, Progress):
                            yield step
                        else:
                            result = step
            except NotFoundError as error:
                self.ending = {"failure": str(error)}
            except CalculationError as error:
                self.sandbox.close()
                require_scratch([folder, *inputs.values()])
                self.ending = {"failure": str(error).replace(f"{folder}/", "")}
                if isinstance(error, SandboxError):
                    if error.cause == "node":
                        # Jobs stand on the same libraries as the engines that use their files.
                        fitted = [name for name, engine in installed().engines.items() if engine.probe is None]
                        require_engines(self.sandbox, fitted, JOBS)
                    limits = settings.job_memory_mb, settings.time_limit_seconds
                    self.ending["needs"] = needs_after(error.cause, offer, *limits)
            else:
                # A job may write no file, so only its folder tells that none was cleaned away.
                folder.stat()
                if output.exists():
                    yield from self._upload(queue, output.read_bytes())
                self.ending = {"result": result}

    def _upload(self, queue: Queue, content: bytes) -> Iterator[Progress]:
        while True:
            try:
                return queue.write_file(self.reporter.claim.work_id, content)
            except UnavailableError:
                time.sleep(_OUTAGE_SECONDS)
                yield Progress("waiting for the server")
