"""The product as a user installs it: in an environment of its own, and run from another folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT

UV = Path(sys.executable).with_name("uv")


def built_wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"], cwd=ROOT, check=True
    )
    return next(folder.glob("*.whl"))


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo(source, tmp_path):
    """From git, it is the last commit that is tested."""
    programs, wheel = tmp_path / "environment/bin", built_wheel(tmp_path / "built")
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    # uv brings the dependencies that the wheel declares, in a tenth of pip's time.
    locked = ["--constraint", ROOT / "requirements.lock"]
    subprocess.run([UV, "pip", "install", "--quiet", "--python", programs / "python", *locked, wheel], check=True)
    if source == "git":
        subprocess.run([programs / "pip", "uninstall", "--quiet", "--yes", "qcassay"], check=True)
        subprocess.run([programs / "pip", "install", "--quiet", f"git+{ROOT.as_uri()}"], check=True)

    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [programs / "qcassay", "demo", "--exit", "--data", "data"]
    demo = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stderr
    assert "-3c: its chance of being within 1 kcal/mol of the reference is 9" in demo.stdout
    assert (tmp_path / "data/demo-water.pip").exists()
