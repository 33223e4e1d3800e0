"""Schemathesis against the live server's own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.studies import drain, scan

EXAMPLES = Path(__file__).parents[2] / "examples"

# Real ids take the requests past 404, except for DELETE, which would remove them or our own token.
SETTINGS = """
headers = {{ Authorization = "Bearer {token}" }}

[parameters]
"path.study_id" = "{study}"
"path.table_id" = "{table}"
"path.surface_id" = "{surface}"
"path.artifact_id" = "{surface}"

[[operations]]
include-method = "DELETE"
parameters = {{ "path.study_id" = "none", "path.artifact_id" = "none", "path.token_id" = "none" }}

[[operations]]
include-path-regex = "^/v1/tables/.table_id"
parameters = {{ "query.reference" = "reference" }}
"""


@pytest.mark.slow
def test_no_request_gets_a_5xx(serve, cli, tmp_path):
    running = serve()
    client = running.client
    tasks = [{"name": f"t{i}", "terms": {f"H2-0.750{i}": 1, "H2-0.75": -1}, "reference_kcal_mol": i} for i in (1, 2, 3)]
    study = client.studies.submit(scan(4, methods=["gfn2", "pm7"], tasks=tasks)).id
    drain(client.queue)
    cli("pip", "fit", EXAMPLES / "water_frames.xyz", "-o", tmp_path / "water.pip")
    surface, table = client.surfaces.upload(tmp_path / "water.pip"), client.tables.upload(EXAMPLES / "table.csv")
    settings = SETTINGS.format(token=running.service.token, study=study, table=table.id, surface=surface.id)
    (tmp_path / "schemathesis.toml").write_text(settings)

    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{running.service.url}/openapi.json"]
    options = ["--checks", "not_a_server_error", "--max-examples", "50", "--seed", "1"]
    phases = ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    result = subprocess.run([*command, *options, *phases], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-20000:]
    assert client.studies.status(study).counts.done == 8
    assert client.surfaces.get(surface.id).state == "finished"
    print(result.stdout[-3000:])
