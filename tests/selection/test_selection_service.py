import csv

import numpy as np
import pytest

from qcassay.core.clusters import Clusters
from qcassay.core.errors import ConflictError, InputError, NotFoundError
from qcassay.core.extxyz import format_frame
from qcassay.core.units import KCAL_MOL_PER_HARTREE

STUDY = """
methods = {methods}
reference = "gfn1-0k"
[clusters]
distributions = ["dense"]
sequences = {sequences}
max_atoms = 2
seed = {seed}
"""


def study_file(folder, methods=("gfn2-0k", "am1"), sequences=40, seed=1):
    path = folder / f"study-{seed}.toml"
    path.write_text(STUDY.format(methods=list(methods), sequences=sequences, seed=seed))
    return path


@pytest.fixture(scope="module")
def command(served, cli_json):
    return lambda *arguments: cli_json(*arguments, "--data", served.data)


@pytest.fixture(scope="module")
def quoted(served, command, tmp_path_factory):
    path = study_file(tmp_path_factory.mktemp("study"))
    quote, receipt = command("quote", path), command("run", path, "--detach")
    served.client.studies.wait(receipt["id"])
    return quote, receipt


@pytest.fixture(scope="module")
def study_id(quoted):
    return quoted[1]["id"]


def test_the_study_reuses_the_pilot_of_its_quote(quoted):
    quote, receipt = quoted
    assert (quote["structures"], quote["pilot_structures"], receipt["reused"]) == (123, 12, 36)
    assert quote["cpu_seconds"] == pytest.approx(sum(quote["methods"].values()))
    assert quote["cpu_seconds"] > quote["pilot_cpu_seconds"] > 0


def test_a_studys_ranking_as_json_and_csv(served, command, study_id):
    ranking = served.http.get(f"/v1/studies/{study_id}/ranking", params={"error_model": "student"}).json()
    assert command("ranking", study_id, "--error-model", "student") == ranking
    assert ranking["tasks"] == 120
    assert all(entry["cpu_seconds"] > 0 and len(entry["groups"]) == 3 for entry in ranking["methods"])
    text = served.http.get(f"/v1/studies/{study_id}/ranking.csv", params={"error_model": "student"}).content
    row = next(csv.DictReader(text.decode("utf-8-sig").splitlines()))
    assert float(row["d_hat"]) == ranking["methods"][0]["d_hat"]
    plan = served.client.rankings.of_study(study_id, budget_cpu_seconds=1e6, budget_tasks=7)["plan"]
    assert (plan["tasks"], list(plan["shares"].values())) == (7, [1])


@pytest.mark.parametrize(
    "query", [{"epsilon": "nan"}, {"methods": "pm6"}, {"eps": 1}, {"screen_top": 0.9}, {"budget_cpu_seconds": 1e-9}]
)
def test_bad_options_are_refused(served, study_id, query):
    assert served.http.get(f"/v1/studies/{study_id}/ranking", params=query).status_code == 422


def test_nothing_is_ranked_or_quoted_before_any_result(serve):
    client = serve().client
    study = {"name": "idle", "methods": ["am1"], "reference": "pm7", "clusters": {"sequences": 1}}
    with pytest.raises(ConflictError):
        client.rankings.of_study(client.studies.submit(study).id)
    with pytest.raises(ConflictError, match="waiting"):
        client.quotes.estimate(client.quotes.start(study).id)


def test_a_numbered_figure_does_not_overwrite_another_output(served, cli, study_id, tmp_path):
    (kept := tmp_path / "pp-1.svg").write_text("kept")
    result = cli(
        "pairs", "fit", study_id, "-m", "am1", "-o", kept, "--figure", tmp_path / "pp.svg", "--data", served.data
    )
    assert (result.exit_code, "also another output" in result.stderr, kept.read_text()) == (2, True, "kept")
    served.client.pair_potentials.delete(served.client.pair_potentials.latest()[0].id)


def test_a_fitted_pair_potential_is_ranked_and_runs_as_a_method(served, command, study_id, tmp_path):
    from qcassay.analysis.pairs.potential import load_pair_potential

    fit = command("pairs", "fit", study_id, "-m", "AM1", "-o", tmp_path / "pp.json", "--figure", tmp_path / "pp.svg")
    assert fit["success_after"] > fit["success_before"]
    assert (tmp_path / "pp-2.svg").exists()
    assert [job["id"] for job in served.http.get(f"/v1/studies/{study_id}/pair-potentials").json()] == [fit["id"]]
    chances = {e["method"]: e["success_probability"] for e in served.client.rankings.of_study(study_id)["methods"]}
    assert chances[fit["method"]] == pytest.approx(fit["success_after"])
    worse = command("pairs", "fit", study_id, "-m", "am1", "--free-mu")
    ranking = served.client.rankings.of_study(study_id)
    assert ranking.row(fit["method"]).mae < ranking.row("am1").mae < ranking.row(worse["method"]).mae
    assert [ranking.row(each["method"]).advisable for each in (fit, worse)] == [True, False]
    assert worse["recommendation"].startswith("Do not use")
    served.client.pair_potentials.delete(worse["id"])

    uploaded = f"am1+pp:{served.client.pair_potentials.upload(tmp_path / 'pp.json').id}"
    h2 = {"symbols": ["H", "H"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 0.5]]}
    receipt = served.client.studies.submit(
        {"name": "H2", "methods": ["am1", fit["method"], uploaded], "structures": [h2]}
    )
    served.client.studies.wait(receipt.id)
    energies = {each.method: each.energy_hartree for each in served.client.studies.calculations(receipt.id)}
    added = load_pair_potential(tmp_path / "pp.json").energy_and_gradient(*h2.values())[0]
    assert abs(added) * KCAL_MOL_PER_HARTREE > 1
    assert [energies[name] - energies["am1"] for name in (fit["method"], uploaded)] == pytest.approx([added] * 2)

    served.client.pair_potentials.delete(fit["id"])
    assert len(served.client.rankings.of_study(study_id)["methods"]) == 2


def test_a_plan_runs_new_tasks(served, command, study_id, tmp_path):
    path, output = study_file(tmp_path, sequences=3, seed=2), tmp_path / "new.csv"
    done = command("plan", study_id, path, "--budget", 1e4, "--csv", output)
    best = served.client.rankings.of_study(study_id)["methods"][0]
    assert done["plan"]["shares"] == {best["method"]: 1}
    assert len(done["predictions"]) == len(output.read_text().splitlines()) - 1 == 9
    first = done["predictions"][0]
    assert first["task"] == "dense-1-H2_atom_removal"
    assert (done["plan"]["chance"], first["tolerance_90_kcal_mol"]) == (best["chance"], best["tolerance_90"])
    assert first["corrected_kcal_mol"] == first["energy_kcal_mol"] + best["groups"]["dense_atom_removal"]["mu"]
    assert command("plan", study_id, path, "--budget", 1e4)["studies"] == done["studies"]
    with pytest.raises(InputError, match="pm7 has not been ranked"):
        served.client.plans.run(study_id, {"name": "x", "methods": ["pm7"], "clusters": {}}, 1e4)


def test_an_offered_shift_runs_in_a_study_and_in_a_plan(served, command, study_id, tmp_path):
    ranking = served.client.rankings.of_study(study_id, epsilon=15)
    offer = ranking.shifted[0]
    assert "no higher a level of theory than am1 and gfn2-0k" in ranking.cautions[0]
    fresh = study_file(tmp_path, methods=[offer.method], sequences=40, seed=3)
    [ran] = command("run", fresh, "--epsilon", 15)["methods"]
    assert ran["method"] == offer.method
    assert offer.chance_interval[0] < ran["observed_success"] < offer.chance_interval[1]

    def energies(method):
        done = command("plan", study_id, study_file(tmp_path, [method], sequences=2, seed=3), "--budget", 1e4)
        return [each["energy_kcal_mol"] for each in done["predictions"]]

    assert energies(offer.method) == pytest.approx([energy + offer.shift for energy in energies(offer.base)])


def test_a_table_ranks_the_same_over_rest(served, cli_json, golden, tmp_path):
    path, costs, tables = golden / "success_table.csv", tmp_path / "costs.csv", served.client.tables
    costs.write_text("tight,fat_tailed\n10,1\n")
    table, cost_table = tables.upload(path), tables.upload(costs)
    assert [column["numeric"] for column in table.result["columns"]] == [False, False, True, True, True]
    options = {"reference": "reference", "group": "group", "costs": cost_table.id, "budget_cpu_seconds": 2000}
    local = cli_json("rank", path, "--reference", "reference", "--group", "group", "--costs", costs, "--budget", 2000)
    assert tables.rank(table.id, **options) == local
    text = served.http.get(f"/v1/tables/{table.id}/ranking.csv", params=options).content.decode("utf-8-sig")
    assert {row["method"]: float(row["chance"]) for row in csv.DictReader(text.splitlines())} == {
        entry["method"]: entry["chance"] for entry in local["methods"] + local["shifted"] + local["baselines"]
    }
    tables.delete(table.id)
    with pytest.raises(NotFoundError):
        tables.rank(table.id, **options)
    assert served.http.post("/v1/tables", files={"file": ("t.xlsx", b"no workbook")}).status_code == 422


@pytest.mark.slow
def test_a_potential_fitted_to_coupled_cluster_lowers_the_error_on_fresh_clusters(served, command, cli_json, tmp_path):
    reference, clusters = "ccsd(t)/def2-svp", {"distributions": ["dense"], "sequences": 60, "max_atoms": 3}
    receipt = served.client.studies.submit(
        {"name": "H", "methods": ["am1"], "reference": reference, "clusters": clusters}
    )
    served.client.studies.wait(receipt.id)
    assert command("pairs", "fit", receipt.id, "-m", "am1", "-o", tmp_path / "pp.json")["held_out"]["helps"]

    structures, tasks = Clusters(**clusters | {"sequences": 40, "seed": 7}).expand()
    neutral = {name: each for name, each in structures.items() if not each.charge}
    frames = (format_frame(each.symbols, each.coordinates_angstrom, None, None) for each in neutral.values())
    (tmp_path / "fresh.xyz").write_text("".join(frames))

    def atom_removals(method):
        found = cli_json("energy", tmp_path / "fresh.xyz", "-m", method)
        energies = {name: each["energy_hartree"] for name, each in zip(neutral, found, strict=True)}
        removals = [task.terms for task in tasks if task.group == "dense_atom_removal"]
        return np.array([sum(count * energies[name] for name, count in terms.items()) for terms in removals])

    true, methods = atom_removals(reference), ("am1", f"am1+pp:{tmp_path / 'pp.json'}")
    plain, corrected = (np.abs(atom_removals(method) - true).mean() * KCAL_MOL_PER_HARTREE for method in methods)
    print(f"mean error of atom removals: {plain:.1f} kcal/mol, and {corrected:.1f} with the potential")
    assert corrected < 0.7 * plain
