import os
import re
import signal
import sys
from datetime import timedelta
from types import SimpleNamespace

import httpx
import pytest

from qcassay.cli.service import keep_serving
from qcassay.client import Client
from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_BODY_BYTES, MAX_JSON_VALUES, MAX_SMALL_BODY_BYTES
from tests.service.studies import scan


def operations(served):
    for path, methods in served.http.get("/openapi.json").json()["paths"].items():
        if path.startswith("/v1") or path == "/metrics":
            for method, operation in methods.items():
                yield method, re.sub("{.*?}", "0123456789abcdef", path), operation["x-role"]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer qca_wrong", "Basic cWNh"])
def test_every_route_refuses_a_missing_or_unknown_token(served, header):
    answers = {
        served.http.request(m, path, headers={"Authorization": header}).status_code for m, path, _ in operations(served)
    }
    assert answers == {401}


def test_the_health_check_needs_no_token(served):
    assert httpx.get(f"{served.service.url}/healthz", trust_env=False).json() == {"status": "ok"}


def test_tokens_are_stored_hashed_and_can_be_revoked_or_expire(served):
    new = served.client.tokens.create("colleague", ["read"])
    assert new.token not in str(list(served.store.database.tokens.find()))
    with Client(served.service.url, new.token) as colleague:
        colleague.studies.latest()
        served.client.tokens.revoke(new.id)
        with pytest.raises(InputError, match="revoked"):
            colleague.studies.latest()
    expired = served.store.tokens.create("old", ["read"], timedelta(seconds=-1))
    assert served.http.get("/v1/studies", headers=bearer(expired.token)).status_code == 401


def test_a_sign_in_link_works_once(served):
    code = bearer(served.service.sign_in_link().partition("#sign-in=")[2])
    session = served.http.post("/v1/sessions", headers=code).json()["token"]
    assert served.http.get("/v1/studies", headers=bearer(session)).status_code == 200
    assert served.http.post("/v1/sessions", headers=code).status_code == 401


def test_signing_out_revokes_a_session_and_no_other_token(served):
    code = bearer(served.service.sign_in_link().partition("#sign-in=")[2])
    session, lasting = served.http.post("/v1/sessions", headers=code).json(), served.client.tokens.create("t", ["read"])
    assert session["user"] == served.http.get("/v1/tokens/current").json()["user"]
    for token, status in ((session["token"], 401), (lasting.token, 200)):
        assert served.http.delete("/v1/sessions/current", headers=bearer(token)).status_code == 204
        assert served.http.get("/v1/studies", headers=bearer(token)).status_code == status


def test_a_sign_in_link_never_reaches_a_pipe(served, tmp_path, capfd, monkeypatch):
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        patch.setattr("qcassay.cli.service.time", SimpleNamespace(sleep=lambda _: signal.default_int_handler(2, None)))
        keep_serving(served.service, tmp_path)
    with os.fdopen(reader) as pipe:
        printed = pipe.read()
    assert "sign-in-link" in printed
    assert "qca_" not in printed + capfd.readouterr().err
    assert "#sign-in=qca_" in (tmp_path / "sign-in-link").read_text()


def test_bodies_past_their_limits_are_refused(served):
    megabyte = b" " * 2**20
    assert served.http.post("/v1/tokens", content=b" " * (MAX_SMALL_BODY_BYTES + 1)).status_code == 413
    unannounced = (megabyte for _ in range(MAX_BODY_BYTES // len(megabyte) + 1))
    assert served.http.post("/v1/studies", content=unannounced).status_code == 413
    swelling = served.http.post("/v1/studies", content=b'{"structures":[' + b"[]," * (MAX_JSON_VALUES // 2) + b"[]]}")
    assert "JSON values" in swelling.json()["detail"]


def test_metrics_follow_the_queue(serve):
    running = serve()
    study = running.client.studies.submit(scan(4)).id
    text = running.http.get("/metrics").text
    assert 'qcassay_fireworks_waiting{category="tblite"} 1.0' in text
    assert f'qcassay_calculations{{state="waiting",study="{study}"}} 4.0' in text
