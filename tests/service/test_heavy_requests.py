"""A shared server with its analysts. A process that is stopped stands for one in a long analysis."""

import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest

from benchmarks.processes import analysts_of
from qcassay.core.limits import MAX_REQUESTS_OF_A_USER
from qcassay.server import analysts, heavy_requests
from tests.conftest import running_service
from tests.released.stored import FILES
from tests.service.studies import drain, eventually, scan, user


@pytest.fixture(scope="module")
def shared(mongod, tmp_path_factory):
    with running_service(mongod, tmp_path_factory.mktemp("data"), workers=0, is_shared=True) as running:
        running.study = running.client.studies.submit(scan(3000)).id
        running.surface = running.client.surfaces.upload(FILES / "water.pip").id
        drain(running.store.queue)
        yield running
    assert analysts_of(psutil.Process()) == []


@pytest.fixture
def begun(monkeypatch):
    """The paths of the requests that reach an analyst."""
    paths, messages = [], heavy_requests._messages

    def noting(request, body):
        paths.append(request.url.path)
        yield from messages(request, body)

    monkeypatch.setattr(heavy_requests, "_messages", noting)
    return paths


@contextmanager
def held_up(monkeypatch):
    """No other analyst starts meanwhile."""
    stopped = analysts_of(psutil.Process())
    with monkeypatch.context() as patch:
        patch.setattr(analysts, "_MOST", 0)
        for process in stopped:
            process.suspend()
        try:
            yield stopped
        finally:
            for process in stopped:
                with suppress(psutil.NoSuchProcess):
                    process.resume()


def test_a_streamed_answer_and_a_refusal_come_through_whole(shared):
    assert len(list(shared.client.studies.calculations(shared.study))) == 3000
    assert shared.http.get("/v1/studies/0000/flags").json() == {"detail": "there is no study '0000'"}


def test_identical_requests_are_computed_once(shared, begun, monkeypatch):
    path = f"/v1/surfaces/{shared.surface}/file"
    with ThreadPoolExecutor(8) as threads, held_up(monkeypatch):
        answers = [threads.submit(shared.http.get, path) for _ in range(8)]
        eventually(lambda: begun)
        time.sleep(1)
    assert {answer.result().content for answer in answers} == {(FILES / "water.pip").read_bytes()}
    assert begun == [path]


def test_a_request_for_a_study_never_gets_an_answer_begun_before_it(shared, begun, monkeypatch):
    path = f"/v1/studies/{shared.study}/flags"
    with ThreadPoolExecutor(4) as threads, held_up(monkeypatch):
        threads.submit(shared.http.get, path)
        eventually(lambda: begun)
        later = [threads.submit(shared.http.get, path) for _ in range(3)]
        time.sleep(1)
    assert [answer.result().status_code for answer in later] == [200] * 3
    assert begun == [path] * 2


def test_past_the_bound_a_user_gets_429_while_quick_routes_and_other_users_go_on(shared, monkeypatch):
    paths = [f"/v1/studies/{shared.study}/calculations?limit={n + 1}" for n in range(MAX_REQUESTS_OF_A_USER + 3)]
    with ThreadPoolExecutor(len(paths) + 2) as threads, user(shared, "bob") as bob, held_up(monkeypatch):
        answers = [threads.submit(shared.http.get, path) for path in paths]
        eventually(lambda: sum(answer.done() for answer in answers) == 3)
        assert [answer.result().headers["Retry-After"] for answer in answers if answer.done()] == ["1"] * 3
        assert shared.client.studies.status(shared.study).state == "finished"
        assert shared.http.get("/healthz").is_success
        patient = threads.submit(shared.client.studies.flags, shared.study)
        headers = dict(bob.connection._http.headers)
        others = threads.submit(shared.http.get, paths[0], headers=headers)
        time.sleep(0.3)
    assert sorted(answer.result().status_code for answer in answers) == [200] * MAX_REQUESTS_OF_A_USER + [429] * 3
    assert (others.result().status_code, patient.result().failed) == (200, {})


def test_an_analysis_stops_when_its_client_goes(shared, begun):
    before, address = analysts_of(psutil.Process()), httpx.URL(shared.service.url)
    body = json.dumps({"name": "many", "methods": ["am1"], "reference": "pm7", "clusters": {"sequences": 30_000}})
    head = f"POST /v1/studies HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {shared.service.token}\r\n"
    with socket.create_connection((address.host, address.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        eventually(lambda: begun)
    eventually(lambda: not all(process.is_running() for process in before))
    assert shared.store.database.studies.count_documents({}) == 1


def test_a_crash_while_an_upload_is_read_costs_only_that_request(shared, begun, monkeypatch):
    shared.client.studies.flags(shared.study)
    with ThreadPoolExecutor(1) as threads, held_up(monkeypatch) as stopped:
        answer = threads.submit(shared.http.post, "/v1/studies/draft", files={"files": ("a.mol", b"x")})
        eventually(lambda: len(begun) == 2)
        for process in stopped:
            process.rlimit(psutil.RLIMIT_CORE, (0, 0))
            process.send_signal(signal.SIGSEGV)
    assert (answer.result().status_code, "crashed" in answer.result().text) == (422, True)
    eventually(lambda: set(stopped).isdisjoint(analysts_of(psutil.Process())))
    quote = shared.client.quotes.start(scan(5))
    assert shared.client.quotes.wait(quote.id).state == "finished"
