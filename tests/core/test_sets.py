"""The sets come from a server that these tests start on loopback, and from a folder."""

import io
import socket
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from ase import Atoms
from ase.build import molecule

from qcassay.core.errors import InputError
from qcassay.core.readers.study_file import read_study
from qcassay.core.sets import source
from qcassay.core.submission import build_study

PUBLISHED = "tables/gscdb137_Reaction_Energies.xlsx"


@pytest.fixture(scope="module")
def host(shared_data, tmp_path_factory):
    """Serves the copy in the layout of the repository's archive, and the same with a value changed."""
    folder = tmp_path_factory.mktemp("host")
    with tarfile.open(shared_data / "gscdb/xyz_files.tar.xz") as xyz:
        structures = [(member, xyz.extractfile(member).read()) for member in xyz if member.isfile()]
    for name, reactions in ("whole.tar", source.REACTIONS), ("changed.tar", source.DESCRIPTIONS):
        with tarfile.open(folder / name, "w") as archive:
            archive.add(shared_data / "gscdb" / source.DESCRIPTIONS, f"GSCDB-0/{source.DESCRIPTIONS}")
            archive.add(shared_data / "gscdb" / reactions, f"GSCDB-0/{source.REACTIONS}")
            archive.add(shared_data / PUBLISHED, f"GSCDB-0/{source.PUBLISHED}")
            for member, content in structures if name == "whole.tar" else ():
                archive.addfile(member.replace(name=f"GSCDB-0/{member.name}"), io.BytesIO(content))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", folder
        server.shutdown()


@pytest.fixture(autouse=True)
def environment(host, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(host[1] / "cache"))
    monkeypatch.setenv(source.SOURCE_VARIABLE, f"{host[0]}/whole.tar")


def test_the_sets_are_downloaded_once_and_credited(cli, cli_json):
    assert "arXiv:2508.13468" in cli("sets").stderr
    assert "Fetching" not in cli("sets").stderr
    found = cli_json("sets")
    assert (len(found), sum(each["tasks"] for each in found)) == (131, 6931)


def test_search_by_word_kind_elements_and_size(cli, cli_json):
    assert [(each["name"], each["tasks"], each["atoms"]) for each in cli_json("sets", "s22")] == [("S22", 22, [6, 30])]
    assert [each["name"] for each in cli_json("sets", "alkane", "conformers")] == ["ACONF"]
    small = cli_json("sets", "--kind", "barrier", "--elements", "C,H", "--max-atoms", 6)
    assert {(each["kind"], *each["elements"]) for each in small} <= {("Barrier Height", *"CH"), ("Barrier Height", "H")}
    assert max(each["atoms"][1] for each in small) == 6
    assert "no plain energies" in cli("sets", "Dip146").stderr


def test_suggestions_become_a_study(cli_json, tmp_path):
    (smiles := tmp_path / "mine.smi").write_text("OCCCCO\n")
    found = cli_json("sets", "--like", smiles, "--max-atoms", 16, "--count", 5, "-o", tmp_path / "study.toml")
    assert (found[0]["set"], found[0]["formula"], found[0]["likeness"]) == ("BUT14DIOL", "C4H10O2", 1)
    assert {task.name for task in read_study(tmp_path / "study.toml").tasks} == {each["task"] for each in found}


def test_a_complex_is_like_other_complexes_and_not_like_its_ligands(cli, tmp_path):
    benzene = molecule("C6H6")
    (complex_ := benzene + Atoms("Cr", [[0, 0, 1.6]])).write(tmp_path / "mine.xyz")
    done = cli("sets", "--like", tmp_path / "mine.xyz", "--max-atoms", len(complex_) + 10, "--count", 3)
    assert done.stdout.count("Transition") == 3
    assert "no ranking" not in done.stderr


def test_a_study_takes_sets():
    study = build_study(read_study(None, given={"sets": ["S22", "PA26_1"], "methods": "gfn2"}))
    assert len(study.tasks) == 23
    # The ammonia dimer, as Marshall, Burns and Sherrill give it.
    assert abs(study.tasks[0].reference_kcal_mol) == pytest.approx(3.13, abs=0.03)
    assert "proton" in study.tasks[-1].terms
    for given, cause in ({"sets": "S2"}, "did you mean 'S22'"), ({"sets": "S22", "optimise": "gfn2"}, "own geometries"):
        with pytest.raises(InputError, match=cause):
            read_study(None, given=given)


def test_the_published_values_are_ranked_at_once(cli_json):
    errors = {each["method"]: each["mae"] for each in cli_json("sets", "ACONF", "--rank")["methods"]}
    assert len(errors) == 16
    assert (errors["B3LYP"], errors["CF22D"]) == pytest.approx((0.94, 0.04), abs=0.01)


def test_a_folder_serves_too(shared_data):
    files = source.fetch(str(shared_data / "gscdb"))
    assert (len(files.structures), files.published) == (14_006, None)


def test_a_bad_source_is_named_and_leaves_nothing(host, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    # Bound but not listening, so that it is closed and nobody else's.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for origin, cause in {
            f"http://127.0.0.1:{closed.getsockname()[1]}/a.tar.gz": "with no network",
            f"{host[0]}/absent.tar": "status 404",
            f"{host[0]}/changed.tar": f"{source.REACTIONS} in {host[0]}/changed.tar does not have the checksum",
            str(tmp_path): "lacks GSCDB's",
        }.items():
            monkeypatch.setenv(source.SOURCE_VARIABLE, origin)
            refused = cli("sets")
            assert (refused.exit_code, cause in refused.stderr) == (2, True), refused.stderr
    assert list(tmp_path.rglob("*.json")) == []
