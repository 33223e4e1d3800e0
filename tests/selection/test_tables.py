import csv

import numpy as np
import openpyxl
import pytest

from benchmarks.selection import rank_conformers, spearman_gaps
from qcassay.analysis.selection import rank_table
from qcassay.core.errors import InputError

PLAIN = "name,ref,a,b\nr1,-1.5,-1.25,3.5\nr2,2.25,2.5,-4.5\nr3,1003.5,1006.5,1001.75\nr4,4.5,3.0,9.5\n"


@pytest.fixture
def ranked(tmp_path):
    def rank(text, costs=None, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        if costs:
            (tmp_path / "costs.csv").write_text(costs, encoding="utf-8")
        return rank_table(tmp_path / "t.csv", costs=costs and tmp_path / "costs.csv", **{"reference": "ref"} | options)

    return rank


def scores(ranking):
    return {entry.method: entry.score for entry in ranking.methods}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t").replace("-", "−"),
        PLAIN.replace(",", ", ").replace("ref", "REF "),
        PLAIN.replace("1003.5", '"1,003.5"'),
        "Table S1\n\n" + PLAIN + ",,,\nMAE,,1.2,4.6\n",
        "".join(f"{index or ''},{line},\n" for index, line in enumerate(PLAIN.splitlines())),
    ],
)
def test_a_table_as_people_save_it(ranked, text):
    assert scores(ranked(text)) == scores(ranked(PLAIN))


def test_a_workbook_with_a_cover_sheet(ranked, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["About these data"])
    sheet = workbook.create_sheet("data")
    for row in csv.reader(PLAIN.splitlines()):
        sheet.append([cell if cell[0].isalpha() else float(cell) for cell in row])
    workbook.save(tmp_path / "t.XLSX")
    assert scores(rank_table(tmp_path / "t.XLSX", reference="ref")) == scores(ranked(PLAIN))
    with pytest.raises(InputError, match="its sheets are Sheet, data"):
        rank_table(tmp_path / "t.XLSX", reference="ref", sheet="other")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PLAIN.replace("2.5,", "2.5x,"), {}, "t.csv, line 3: column 'a': '2.5x' is not a number"),
        (PLAIN.replace("9.5", "inf"), {}, "line 5: column 'b': 'inf' is not a finite"),
        (PLAIN.replace("9.5", "9,5"), {}, "line 5: 5 cells, but the header has 4"),
        ('ref,a\n"1,234",5\n2,3\n', {}, "line 2.*decimals or thousands"),
        (PLAIN.replace(",b", ",a"), {}, "two columns are named 'a'"),
        (PLAIN, {"reference": "reff"}, "did you mean 'ref'"),
        (PLAIN, {"methods": "a,c"}, "no column 'c'"),
        (PLAIN, {"bound": "name"}, "line 2: unknown bound 'r1'"),
        (PLAIN, {"weight": "b"}, "line 3: column 'b' needs a weight"),
        (PLAIN, {"epsilon": 0}, "epsilon: must be at least"),
        (PLAIN, {"unit": "debye"}, "or give epsilon in that unit"),
        ("name,ref\nx,1\n", {}, "no column of numbers"),
        ("ref,a\n,1\n,2\n", {}, "no reference value"),
        ("ref,a\n", {}, "no rows"),
        (PLAIN, {"costs": "method,cpu_hours\na,3\n"}, "converted to seconds"),
        (PLAIN, {"costs": "method,seconds\n,3\n,4\n"}, "costs for none of the methods"),
        (PLAIN, {"costs": "method,seconds\na,-3\n"}, "line 2: column 'seconds' is negative"),
        pytest.param("ref,a\n" + "1,2\n" * 1_001_000, {}, "limit of 1,000,000 rows", id="too many rows"),
    ],
)
def test_faults_are_named(ranked, text, options, message):
    with pytest.raises(InputError, match=message):
        ranked(text, **options)


def test_nothing_is_left_out_in_silence(ranked):
    text = "set,index,ref,a,empty\n" + "".join(f"s{i % 2},{i},{i / 3},{i / 2},\n" for i in range(12))
    ranking = ranked(text)
    assert list(scores(ranking)) == ["a"]
    assert all(f"Column {name} " in " ".join(ranking.notes) for name in ("set", "index", "empty"))
    assert set(scores(ranked(text, methods="index,a"))) == {"index", "a"}


def test_notes_of_one_kind_become_one(ranked):
    text = "name,ref,a,x,y\n" + "".join(f"r{i},{i / 3},{i / 2},,\n" for i in range(5)) + "MAE,,1,,\nRMSD,,1,,\n"
    summaries, columns = ranked(text).notes
    assert ("'MAE' on line 7, 'RMSD' on line 8" in summaries, "columns x, y is left out" in columns) == (True, True)


def test_a_column_of_the_opposite_sign_is_noticed(ranked):
    text = "ref,a,b\n" + "".join(f"{x},{x + 0.4 * (x % 5)},{-x - 0.4 * (x % 5)}\n" for x in range(10, 18))
    ranking = ranked(text)
    assert scores(ranking)["a"] == scores(ranking)["b"]
    assert "opposite sign to the reference: b." in ranking.notes[0]
    kept = ranked(text, negate="none")
    assert scores(kept)["a"] < scores(kept)["b"]
    assert "may have the opposite sign" in kept.notes[0]


def test_relative_values_ignore_each_columns_own_zero(ranked):
    rng = np.random.default_rng(0)
    molecules = np.arange(120) // 6
    reference, errors = rng.normal(0, 3, 120), rng.normal(0, 1, 120)
    shifted = 1e4 * rng.normal(size=20)[molecules] - reference - errors
    rows = zip(molecules, reference, reference + errors, shifted, strict=True)
    text = "mol,ref,a,b\n" + "".join(f"m{m},{x},{y},{z}\n" for m, x, y, z in rows) + "lone,1,2,3\n"
    ranking = ranked(text, group="mol", relative=True)
    assert (ranking.tasks, ranking.dropped) == (100, {"alone in its group": 1})
    assert scores(ranking)["a"] == pytest.approx(scores(ranking)["b"])


@pytest.mark.parametrize("costs", ["method,seconds\nA,30\nb,2\n", "job,A,b\nx,20,2\ny,40,\n", "name,t\na,30\nb,2\n"])
def test_costs_in_rows_or_columns(ranked, costs):
    assert {entry.method: entry.cpu_seconds for entry in ranked(PLAIN, costs).methods} == {"a": 120, "b": 8}


def test_a_similar_name_among_the_costs_is_only_suggested(ranked):
    text, costs = PLAIN.replace(",a,b", ",ccsd(t),b"), "ccsd,b\n30,2\n"
    guessed = ranked(text, costs)
    assert guessed.methods[0].cpu_seconds is None
    assert "ccsd(t)=ccsd" in guessed.notes[0]
    assert ranked(text, costs, cost_names="ccsd(t)=ccsd").methods[0].cpu_seconds == 120


def test_the_command_prints_advice_and_exports_names_as_text(cli, tmp_path):
    table, costs, output = tmp_path / "t.csv", tmp_path / "c.csv", tmp_path / "out.csv"
    table.write_text(PLAIN.replace(",a,b", ',=1+1,"pbe/6-31g(d,p)"'))
    costs.write_text('=1+1,"pbe/6-31g(d,p)"\n30,2\n')
    common = ["rank", table, "--reference", "ref", "--methods", "=1+1,pbe/6-31g(d,p)", "--costs", costs]
    printed = " ".join(cli(*common, "--budget", 500, "--csv", output, "--report", tmp_path / "r.html").stdout.split())
    assert "Use =1+1: its chance of being within 1 kcal/mol of the reference is" in printed
    assert "at 30 CPU seconds a task" in printed
    assert "use =1+1 on all of them" in printed
    rows = list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))
    assert [row["method"] for row in rows] == ["'=1+1", "pbe/6-31g(d,p)", "none"]
    assert "Use =1+1" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert cli(*common, "--csv", table).exit_code == 2


def test_gscdb137_by_data_set(shared_data):
    path = shared_data / "tables" / "gscdb137_Reaction_Energies.xlsx"
    ranking = rank_table(path, reference="Reference", group="Dataset")
    assert (ranking.tasks, len(ranking.methods), ranking.methods[0].method) == (8377, 16, "wB97M2")


def test_the_conformer_table(shared_data):
    ranking = rank_conformers(shared_data / "tables")
    gaps = spearman_gaps(ranking, shared_data / "tables")
    assert len(gaps) == 21
    assert max(gaps.values()) < 0.01
    assert len(ranking.hull) > 3
    assert all(entry.cpu_seconds for entry in ranking.methods)


@pytest.mark.parametrize(
    ("name", "tasks", "methods", "best"), [("NAR2019", 459, 4, "G4MP2"), ("PER2018", 222, 9, "B97-1")]
)
def test_pernots_tables(shared_data, cli_json, name, tasks, methods, best):
    ranking = cli_json("rank", shared_data / "tables" / f"{name}_Data.csv", "--reference", "Ref", "--rank-by", "score")
    assert (ranking["tasks"], len(ranking["methods"]), ranking["methods"][0]["method"]) == (tasks, methods, best)
