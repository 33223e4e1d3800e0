"""docker-compose.yml without a Docker engine: Compose reads the file, and its commands run as plain processes."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from qcassay.store.mongod import installed_mongod

ROOT = Path(__file__).parents[2]
PASSWORD = "0123456789abcdef"

pytestmark = pytest.mark.skipif(not shutil.which("docker-compose"), reason="docker-compose is not installed")


def compose_config(**variables):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"], **variables}, capture_output=True)


@pytest.fixture
def services():
    # `config` prints a literal dollar sign doubled, as in the file.
    return json.loads(compose_config(MONGODB_PASSWORD=PASSWORD).stdout.replace(b"$$", b"$"))["services"]


def test_there_is_no_default_password():
    result = compose_config()
    assert result.returncode
    assert b"MONGODB_PASSWORD" in result.stderr


def test_only_the_server_is_published_and_only_it_reaches_the_database(services):
    assert {name: port["host_ip"] for name in services for port in services[name].get("ports", [])} == {
        "server": "127.0.0.1"
    }
    assert {name for name in services if "database" in services[name]["networks"]} == {"mongo", "server"}
    assert {name for name in services if PASSWORD in json.dumps(services[name])} == {"mongo", "server"}
    assert [volume["source"] for volume in services["worker"]["volumes"]] == ["worker-token"]


@pytest.mark.slow
def test_the_services_commands_compute_a_study(services, isolated, program, eventually):
    """Names and volumes are made with mounts of the test's own, so that the commands run unchanged."""
    folder = isolated.folder
    (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(services)}\n")
    for volume in ("srv/data", "srv/worker-token", "db"):
        (folder / volume).mkdir(parents=True)
    isolated.run("mount", "--bind", "hosts", "/etc/hosts")
    isolated.run("mount", "--bind", "srv", "/srv")
    program("mongod", f'exec {installed_mongod()} --dbpath db "$@"')
    image = dict(re.findall(r"\b(QCASSAY_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))

    def environment(name):
        return {"env": {"PATH": os.environ["PATH"], "HOME": str(folder)} | image | services[name]["environment"]}

    def start(name):
        return isolated.start(name, *services[name]["command"], **environment(name))

    def healthy(name):
        kind, *test = services[name]["healthcheck"]["test"]
        shell = ["sh", "-c"] if kind == "CMD-SHELL" else []
        return isolated.run(*shell, *test, check=False, **environment(name)).returncode == 0

    def on_server(*command):
        return isolated.run("qcassay", *command, **environment("server")).stdout

    mongo = start("mongo")
    # What the MongoDB image does with its two variables at the first start.
    create_user = "import os, pymongo; pymongo.MongoClient('127.0.0.1').admin.command('createUser', "
    create_user += "os.environ['MONGO_INITDB_ROOT_USERNAME'], pwd=os.environ['MONGO_INITDB_ROOT_PASSWORD'], "
    isolated.run("python", "-c", create_user + "roles=['root'])", **environment("mongo"))
    stranger = "import pymongo; pymongo.MongoClient('mongo').qcassay.tokens.find_one()"
    assert "requires authentication" in isolated.run("python", "-c", stranger, check=False).stderr

    assert not healthy("server")
    assert not healthy("worker")
    start("server")
    eventually((folder / "srv/data/url").exists)
    assert healthy("server")
    for _ in range(2):
        assert start("worker-token").wait(120) == 0
    workers = [start("worker") for _ in range(2)]
    eventually(lambda: healthy("worker"))
    tokens = json.loads(on_server("tokens", "list", "--json"))
    assert [token["roles"] for token in tokens if token["name"] == "compose workers"] == [["work"]]

    assert len(json.loads(on_server("run", ROOT / "examples/torsion.toml", "--json"))["methods"]) == 4
    assert len(json.loads(on_server("queue", "--json"))["workers"]) == 2
    for worker in workers:
        worker.terminate()
        assert worker.wait(45) == 0
    mongo.terminate()
    mongo.wait()
    assert not healthy("server")
    assert not [log.name for log in folder.glob("*.log") if re.search(f"qca_|{PASSWORD}", log.read_text())]
