"""Schemathesis against the live server's own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.studies import drain, scan


@pytest.mark.slow
def test_no_request_gets_a_5xx(serve, tmp_path):
    running = serve()
    tasks = [{"name": f"t{i}", "terms": {f"H2-0.750{i}": 1, "H2-0.75": -1}, "reference_kcal_mol": i} for i in (1, 2, 3)]
    study = running.client.studies.submit(scan(4, methods=["gfn2", "pm7"], tasks=tasks)).id
    drain(running.client.queue)
    # A real id takes the requests past 404, except those that would delete that study or revoke our own token.
    (tmp_path / "schemathesis.toml").write_text(
        f'headers = {{ Authorization = "Bearer {running.service.token}" }}\n'
        f'[parameters]\n"path.study_id" = "{study}"\n'
        '[[operations]]\ninclude-name = "DELETE /v1/studies/{study_id}"\nparameters = { "path.study_id" = "none" }\n'
        '[[operations]]\ninclude-name = "DELETE /v1/tokens/{token_id}"\nparameters = { "path.token_id" = "none" }\n'
    )
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{running.service.url}/openapi.json"]
    options = ["--checks", "not_a_server_error", "--max-examples", "30", "--seed", "1"]
    phases = ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    result = subprocess.run([*command, *options, *phases], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-20000:]
    assert running.client.studies.status(study).counts.done == 8
    print(result.stdout[-1500:])
