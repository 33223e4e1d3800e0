import os
import shutil
import socket

import pytest

from qcassay.client import Client
from qcassay.core.errors import AccessError


@pytest.fixture
def no_sockets(monkeypatch):
    """So that nothing is reached or opened, even if the check under test is broken."""
    for name in ("getaddrinfo", "create_connection", "create_server"):
        monkeypatch.setattr(socket, name, lambda *_, **__: pytest.fail("the network was used"))
    monkeypatch.delenv("QCASSAY_ALLOW_HTTP", raising=False)


def test_a_worker_that_trusts_the_certificate_computes_over_tls(processes, mongod, eventually, bonds, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("openssl makes the certificate")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=qcassay"
    processes.run("openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    processes.start(
        *("server", "qcassay", "serve", "--data", "data", "--port", port, "--workers", 0),
        *("--tls-certificate", "certificate.pem", "--tls-key", "key.pem"),
        env=os.environ | {"QCASSAY_MONGODB_URI": mongod.uri.replace("/qcassay?", "/tls?")},
    )
    data = processes.folder / "data"
    eventually((data / "url").exists)
    url, token = f"https://127.0.0.1:{port}", (data / "token").read_text()
    monkeypatch.setenv("no_proxy", "*")
    with Client(url, token) as doubter, pytest.raises(AccessError, match="SSL_CERT_FILE"):
        doubter.queue.status()
    # Commands on the server's own folder need no certificate.
    work_token = processes.run("qcassay", "tokens", "create", "node", "--role", "work", "--data", data).stdout

    monkeypatch.setenv("SSL_CERT_FILE", str(processes.folder / "certificate.pem"))
    with Client(url, token) as client:
        study = client.studies.submit(bonds(2)).id
        monkeypatch.setenv("QCASSAY_TOKEN", work_token)
        processes.run("qcassay", "worker", "--server", url, "--cores", 1, "--idle-exit", 0)
        assert client.studies.status(study).counts.done == 2


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "head.invalid"])
def test_the_server_refuses_plain_http_beyond_loopback(cli, tmp_path, no_sockets, host):
    result = cli("serve", "--data", tmp_path / "data", "--host", host, "--workers", 0)
    assert result.exit_code == 2
    assert "unencrypted" in result.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("command", ["worker", "batch slurm --jobs 1", "queue"])
@pytest.mark.parametrize("url", ["http://head.invalid:8400", "http://192.0.2.1", "http://127.0.0.1.invalid"])
def test_the_client_refuses_plain_http_beyond_loopback(cli, monkeypatch, no_sockets, command, url):
    monkeypatch.setenv("QCASSAY_TOKEN", "qca_0")
    result = cli(*command.split(), "--server", url)
    assert result.exit_code == 2
    assert "unencrypted" in result.stderr
