import shutil
from pathlib import Path

import httpx
import pytest

STUDY = {"name": "H2", "methods": ["am1"], "reference": "pm7", "clusters": {"sequences": 1, "max_atoms": 2}}


@pytest.fixture
def examples(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    (folder / "link.csv").symlink_to("table.csv")
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run torsion.toml --csv torsion.toml", "is also an input"),
        ("run --report torsion.toml torsion.toml", "is also an input"),
        ("run torsion.toml --report peroxide_torsion.xyz", "is also an input"),
        ("run reactions.toml --csv reactions/reactions.csv", "is also an input"),
        ("run reactions.toml --csv reactions/NH3.xyz", "is also an input"),
        ("rank table.csv --reference reference --csv link.csv", "is also an input"),
        ("run torsion.toml --csv answer --report ./answer", "is also another output"),
        ("run torsion.toml --csv nowhere/answer.csv", "the folder of nowhere/answer.csv does not exist"),
        ("run torsion.toml --epsilon -1", "epsilon: must be at least"),
        ("run torsion.toml --detach --csv answer.csv", "--detach ranks nothing"),
    ],
)
def test_a_slip_is_refused_before_any_work_and_changes_no_file(cli, examples, monkeypatch, command, cause):
    def files():
        return {path: path.read_bytes() for path in examples.rglob("*") if path.is_file()}

    monkeypatch.setenv("QCASSAY_DATA", str(examples / "data"))
    before = files()
    result = cli(*command.split())
    assert result.exit_code == 2
    assert cause in result.stderr
    assert files() == before


def test_a_priority_may_be_negative_and_one_out_of_range_is_named(cli, served):
    study_id = served.client.studies.submit(STUDY).id
    assert cli("studies", "prioritise", study_id, -5, "--data", served.data).exit_code == 0
    assert served.client.studies.status(study_id).priority == -5
    assert cli("studies", "prioritise", study_id, 5000, "--data", served.data).stderr.startswith("Error: priority: ")


def test_an_interrupted_export_keeps_the_earlier_one(served, tmp_path, monkeypatch):
    def cut_short(_response):
        yield b"a start"
        raise KeyboardInterrupt

    study_id, path = served.client.studies.submit(STUDY).id, tmp_path / "study.jsonl.gz"
    served.client.studies.export(study_id, path)
    earlier = path.read_bytes()
    monkeypatch.setattr(httpx.Response, "iter_bytes", cut_short)
    with pytest.raises(KeyboardInterrupt):
        served.client.studies.export(study_id, path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: earlier}


@pytest.mark.parametrize("command", ["store backup table.csv", "studies list", "ranking 0123", "tokens list"])
def test_a_mistyped_data_folder_is_not_taken_for_an_empty_store(cli, examples, monkeypatch, command):
    monkeypatch.delenv("QCASSAY_MONGODB_URI", raising=False)
    earlier = (examples / "table.csv").read_bytes()
    result = cli(*command.split(), "--data", "mistyped")
    assert (result.exit_code, "mistyped holds no database" in result.stderr) == (2, True)
    assert not (examples / "mistyped").exists()
    assert (examples / "table.csv").read_bytes() == earlier
