import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from qcassay.cli.main import main

ROOT = Path(__file__).parent.parent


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
