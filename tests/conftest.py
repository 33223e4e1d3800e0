import contextlib
import json
import os
import secrets
import threading
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner

from qcassay.cli.main import main

ROOT = Path(__file__).parent.parent

# As in a worker. With tests on every core, threads that spin while they wait make an engine a hundred times slower.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# A test that calls every route must not make the server download the benchmark sets.
os.environ.setdefault("QCASSAY_SETS", str(ROOT.parent / "shared" / "data" / "gscdb"))


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="For a machine that has all that the tests need.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def golden():
    return ROOT / "tests" / "golden"


@pytest.fixture(scope="session")
def cases():
    """Small files that are easily misread."""
    return ROOT / "tests" / "cases"


@pytest.fixture(scope="session")
def cli():
    """Runs the command in this process, and returns click's result."""
    return lambda *arguments: CliRunner().invoke(main, [str(word) for word in arguments], catch_exceptions=False)


@pytest.fixture(scope="session")
def cli_json(cli):
    def run(*arguments):
        result = cli(*arguments, "--json")
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


@pytest.fixture(scope="session")
def mongod(tmp_path_factory):
    from qcassay.store.mongod import Mongod

    server = Mongod(tmp_path_factory.mktemp("mongod"))
    server.keep_running()
    yield server
    server.stop()


@dataclass
class Running:
    """A service on a real mongod. `http` and `client` hold an administrator's token."""

    service: object
    data: Path
    http: httpx.Client
    client: object

    @property
    def store(self):
        return self.service.store


def new_database(mongod):
    return mongod.uri.replace("/qcassay?", f"/test{secrets.token_hex(4)}?")


@contextlib.contextmanager
def running_service(mongod, data, workers, uri=None, is_shared=False, **options):
    from qcassay.client import Client
    from qcassay.core.data_folder import URI_VARIABLE, DataFolder
    from qcassay.server.service import run_service
    from qcassay.workers.daemon import pool
    from qcassay.workers.settings import WorkerSettings

    with contextlib.ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(URI_VARIABLE, uri or new_database(mongod))
            service = stack.enter_context(run_service(DataFolder(data), is_shared=is_shared, **options))
        settings = WorkerSettings("test", data / "spool", memory_mb=4000)
        running = stack.enter_context(pool(service.store.queue, settings, workers, threading.Event()))
        headers = {"Authorization": f"Bearer {service.token}"}
        http = stack.enter_context(httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False))
        yield Running(service, data, http, stack.enter_context(Client(service.url, service.token)))
    for worker in running:
        worker.result()


@pytest.fixture(scope="module")
def served(mongod, tmp_path_factory):
    """A service with one worker, shared by a test module. Commands reach it with `--data served.data`."""
    with running_service(mongod, tmp_path_factory.mktemp("data"), workers=1) as running:
        yield running


@pytest.fixture
def serve(mongod, tmp_path_factory):
    """Starts services with empty stores of their own, by default without workers."""
    with contextlib.ExitStack() as stack:
        yield lambda workers=0, **options: stack.enter_context(
            running_service(mongod, tmp_path_factory.mktemp("data"), workers, **options)
        )
