import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from qcassay.methods.registry import installed


@pytest.fixture(scope="session")
def need():
    def skip_unless_found(*engines):
        for engine in engines:
            if installed().engines[engine].found() is None:
                pytest.skip(installed().missing(engine))

    return skip_unless_found


@pytest.fixture(scope="session")
def with_toy_plugin(tmp_path_factory):
    """The environment of a process that has the toy package installed. This process does not have it."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=Path(__file__).parent / "toy_plugin", check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return os.environ | {"PYTHONPATH": str(folder)}
