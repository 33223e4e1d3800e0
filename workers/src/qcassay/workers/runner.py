"""Runs one claim at a time: computes, reports as it goes, and gives back what it does not finish."""

import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from qcassay.core.calculation import Calculation, Properties
from qcassay.core.errors import AccessError, CalculationError, InputError, NotFoundError, QcassayError, UnavailableError
from qcassay.core.queue import BundleWork, Claim, Item, JobWork, Outcome, Queue, Report
from qcassay.methods import Method, parse_method
from qcassay.methods.calculations import as_parts, calls_for
from qcassay.methods.parsing import stored_method
from qcassay.methods.registry import installed
from qcassay.methods.sums import add_up
from qcassay.workers.allocation import granted_memory_mb
from qcassay.workers.outbox import Outbox
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.sandboxed import SandboxedEngines
from qcassay.workers.settings import WorkerSettings

_REPORT_SECONDS = 2.0
# After this long the rest of a bundle is given back, so that more urgent work need not wait for it.
_TURN_SECONDS = 60.0
# A trip to the engine's process costs as much as a small GFN calculation, so quick ones travel together.
_BATCH_SECONDS = 0.05

_SELF_TEST_SECONDS = 300.0


class BrokenNodeError(QcassayError):
    """This node cannot serve a category of work, through no fault of the work."""

    def __init__(self, category: str, cause: object) -> None:
        super().__init__(f"this node cannot run {category}: {cause}")
        self.category = category


class _Interrupt(Exception):
    """The claim must end now."""


class Runner:
    def __init__(self, queue: Queue, settings: WorkerSettings, must_stop: Callable[[], bool]) -> None:
        self.outbox = Outbox(queue, settings.spool)
        self._queue = queue
        self._must_stop = must_stop
        self._time_limit_seconds = settings.time_limit_seconds
        # Jobs are few and large, so one may borrow from the other cores.
        self._job_memory_mb = max(settings.memory_mb, granted_memory_mb() / 2)
        self._sandbox = Sandbox(settings.memory_mb, self._pulse, settings.cores_per_calculation)
        self._engines = SandboxedEngines(self._sandbox, settings.time_limit_seconds)
        self._downloads = tempfile.TemporaryDirectory(prefix="qcassay-")
        self._outcomes: list[Outcome] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._sandbox.close()
        self._downloads.cleanup()

    def run(self, claim: Claim) -> None:
        self._claim, self._reported = claim, time.monotonic()
        ending: dict[str, Any] = {}
        try:
            if isinstance(claim.work, BundleWork):
                self._run_bundle(claim.work)
            else:
                ending = self._run_job(claim.work)
        # A file is refused once the lease has lapsed. If the token is at fault, the report below says so.
        except (_Interrupt, UnavailableError, AccessError) as reason:
            ending = {"message": str(reason)}
        except BrokenNodeError as error:
            ending = {"message": str(error)}
            raise
        finally:
            self.outbox.send("finish", self._report(**ending))

    def _run_bundle(self, work: BundleWork) -> None:
        properties = frozenset(work.properties)
        methods = {name: self._method(name, key, properties) for name, key in work.keys.items()}
        part_keys = {name: key for each in methods.values() for name, key in each.part_keys(properties).items()}
        if work.careful:
            # A death while the engine starts says nothing about the first calculation.
            self._test_engine()
        turn_ends = time.monotonic() + _TURN_SECONDS
        start, size = 0, 1
        while start < len(work.items) and (started := time.monotonic()) < turn_ends:
            batch = work.items[start : start + size]
            self._pulse(starting=batch[0].structure_id if work.careful else None)
            for item, calculations in zip(batch, self._calculate(batch, methods, properties), strict=True):
                for each in calculations:
                    key = work.keys[each.method] if each.method in item.methods else part_keys[each.method]
                    self._outcomes.append(Outcome(item.structure_id, key, each))
            start += size
            if not work.careful:
                size = max(1, min(4 * size, int(size * _BATCH_SECONDS / (time.monotonic() - started))))

    def _method(self, name: str, key: str, properties: Properties) -> Method:
        try:
            method = stored_method(name, key, properties)
        except (InputError, ImportError) as error:
            raise BrokenNodeError(self._claim.category, error) from error
        if method.key(properties) != key:
            raise BrokenNodeError(method.engine, f"its settings for {name} are not the study's; compare the releases")
        return method

    def _calculate(
        self, items: Sequence[Item], methods: Mapping[str, Method], properties: Properties
    ) -> list[list[Calculation]]:
        """For each item its methods' calculations, and then the new parts of their sums, which others may share."""
        files, lost = self._download(file_id for method in methods.values() for file_id in method.files)
        parts = {(item.structure, each.method): each for item in items for each in item.known}
        calls = []
        for item in items:
            wanted = (methods[name] for name in item.methods if lost.keys().isdisjoint(methods[name].files))
            calls += calls_for(item.structure, wanted, properties, files, parts)
        results = self._engines.run(calls, together=len(items) > 1)
        if any(result[0].failure for result in results):
            self._test_engine()
        fresh = as_parts(calls, results)
        parts |= fresh

        def outcomes(item: Item) -> list[Calculation]:
            done, structure = {}, item.structure
            for method in map(methods.__getitem__, item.methods):
                if failure := next((lost[file_id] for file_id in method.files if file_id in lost), None):
                    done[method.name] = Calculation.failed(method.name, structure, failure)
                    continue
                done[method.name] = add_up(method, structure, parts)
                for model in method.models if method.is_sum else ():
                    if (part := fresh.get((structure, model.name))) and not part.failure:
                        done[part.method] = part
            return list(done.values())

        return [outcomes(item) for item in items]

    def _test_engine(self) -> None:
        """A failure is stored for every study to share, so it counts only if the engine still works on this node."""
        engine = installed().engines[category := self._claim.category]
        if engine.probe:
            unhurried = SandboxedEngines(self._sandbox, _SELF_TEST_SECONDS)
            if failure := unhurried.calculate(engine.probe, [parse_method(engine.examples[0])])[0].failure:
                raise BrokenNodeError(category, failure)

    def _run_job(self, work: JobWork) -> dict[str, Any]:
        sandbox = Sandbox(memory_limit_mb=self._job_memory_mb, pulse=self._pulse)
        with tempfile.TemporaryDirectory(prefix="qcassay-") as scratch, sandbox:
            (folder := Path(scratch, "inputs")).mkdir()
            inputs = {name: folder / Path(name).name for name in work.inputs}
            output = Path(scratch, "output")
            try:
                for name, path in inputs.items():
                    path.write_bytes(self._queue.read_file(work.inputs[name]))
                result = sandbox.call(
                    "qcassay.workers.jobs:run",
                    work.kind,
                    work.options,
                    inputs,
                    output,
                    seconds=self._time_limit_seconds,
                )
            except (CalculationError, NotFoundError) as error:
                return {"failure": str(error).replace(f"{folder}/", "")}
            if output.exists():
                self._upload(output.read_bytes())
            return {"result": result}

    def _download(self, file_ids: Iterable[str]) -> tuple[dict[str, Path], dict[str, str]]:
        """The path of each file, and the message for each that is gone."""
        paths, lost = {file_id: Path(self._downloads.name, file_id) for file_id in file_ids}, {}
        for file_id, path in paths.items():
            try:
                if not path.exists():
                    path.write_bytes(self._queue.read_file(file_id))
            except NotFoundError as error:
                lost[file_id] = str(error)
        return paths, lost

    def _upload(self, content: bytes) -> None:
        while True:
            try:
                return self._queue.write_file(self._claim.work_id, content)
            except UnavailableError:
                time.sleep(_REPORT_SECONDS)
                self._pulse()

    def _pulse(self, message: str = "", starting: str | None = None) -> None:
        if self._must_stop():
            raise _Interrupt("stopped")
        # With nothing to tell, a heartbeat is needed only to keep the lease.
        interval = min(_REPORT_SECONDS if self._outcomes or message else 10.0, self._claim.lease_seconds / 4)
        if starting or time.monotonic() - self._reported > interval:
            still_ours = self.outbox.send("heartbeat", self._report(message=message, starting=starting))
            self._reported = time.monotonic()
            if not still_ours:
                raise _Interrupt("the work was cancelled, or its lease lapsed")

    def _report(self, **fields: Any) -> Report:
        outcomes, self._outcomes = self._outcomes, []
        seconds = time.monotonic() - self._reported
        claim = self._claim
        return Report(claim_id=claim.id, work_id=claim.work_id, seconds=seconds, outcomes=outcomes, **fields)
