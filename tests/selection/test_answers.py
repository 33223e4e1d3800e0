"""What a ranking advises."""

import csv
import json
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from benchmarks.simulated_study import hydrogen_clusters, simulated_results
from qcassay.analysis.selection import Comparison, plan_budget, rank, rank_study, rank_table, read_comparison
from qcassay.analysis.selection.options import RankingOptions, TableOptions
from qcassay.analysis.selection.reference import reference_doubts
from qcassay.analysis.selection.study_sample import task_units
from qcassay.core.errors import InputError

STEADY_BIAS = Path(__file__).parents[1] / "cases" / "steady_bias.csv"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def ranked(errors, costs=None, groups="all", **options):
    """The reference values are far from zero, so that no guess succeeds."""
    reference = 100 + np.arange(len(next(iter(errors.values()))))
    comparison = Comparison.of(reference, {name: reference + each for name, each in errors.items()}, groups=groups)
    return rank(replace(comparison, cost_of=lambda rows: costs or {}), RankingOptions(**options))


def succeeding(share, tasks):
    return np.where(np.arange(tasks) < round(share * tasks), 0.0, 50.0 * (-1) ** np.arange(tasks))


def test_a_steady_bias_is_offered_as_a_method_and_hidden_in_none(cli, cli_json, tmp_path):
    command = ["rank", STEADY_BIAS, "--reference", "reference"]
    ranking = cli_json(*command, "--csv", tmp_path / "r.csv", "--report", tmp_path / "r.html")
    (sound, biased), [shifted] = ranking["methods"], ranking["shifted"]
    assert (ranking["recommended"], sound["chance"] > 0.97, biased["chance"] < 0.01) == ("sound", True, True)
    assert (shifted["method"], shifted["chance"] > 0.97) == ("biased+shift:-4.96", True)
    assert biased["success_probability"] == pytest.approx(np.exp(-2 / 40))
    rows = csv.DictReader((tmp_path / "r.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["method"] for row in rows] == ["sound", "biased", shifted["method"], "none"]
    assert ranking["recommendation"] in (tmp_path / "r.html").read_text(encoding="utf-8")

    printed = cli(*command).stdout
    assert printed.startswith("Use sound: its chance of being within 1 kcal/mol of the reference is 99")
    assert ("penalty" in printed, "The penalty of" in cli(*command, "--verbose").stdout) == (False, True)
    [named] = cli_json(*command, "--methods", "Biased+shift:-4.96")["methods"]
    assert (named["observed_success"], named["mae"]) == (1, pytest.approx(shifted["mae"]))


def test_the_papers_order_does_not_change_the_advice(rng):
    ranking = ranked({"sound": rng.normal(0, 0.8, 60), "biased": rng.normal(5, 0.3, 60)}, rank_by="score")
    assert (ranking.methods[0].method, ranking.recommended) == ("biased", "sound")


def test_a_method_that_never_succeeds_is_not_recommended():
    ranking = rank_table(STEADY_BIAS, reference="reference", methods="biased")
    assert (ranking.recommended, ranking.recommendation.startswith("No method here will do")) == (None, True)
    assert "as the method biased+shift:-4.96" in ranking.recommendation


def test_a_shifts_chance_holds_on_fresh_tasks(rng):
    fresh, held, gaps = rng.laplace(4, 0.8, 20_000), [], []
    for _ in range(60):
        for offer in ranked({"m": rng.laplace(4, 0.8, 15)}).shifted:
            true = np.mean(np.abs(fresh + offer.shift) <= 1)
            held.append(offer.chance_interval[0] <= true <= offer.chance_interval[1])
            gaps.append(offer.chance - true)
    assert (len(held) > 50, np.mean(held) >= 0.93, abs(np.mean(gaps)) < 0.05) == (True, True, True)


def test_no_shift_is_offered_without_a_bias(rng):
    assert len(ranked({str(number): rng.laplace(0, 1, 30) for number in range(60)}).shifted) <= 2


@pytest.mark.parametrize("name", ["biased+shift:inf", "biased+shift:nan", "biased+shift:x", "other+shift:1"])
def test_a_bad_shift_is_refused(name):
    with pytest.raises(InputError, match=r"shift|no column"):
        rank_table(STEADY_BIAS, reference="reference", methods=name)


def test_the_order_of_columns_changes_nothing(rng):
    twin = rng.normal(0, 0.1, 20)
    errors = {"a": twin, "b": twin, "c": rng.normal(0, 0.2, 20), "d": rng.normal(0, 1, 20)}
    first, *others = (ranked({name: errors[name] for name in order}) for order in list(permutations(errors))[::5])
    assert all(json.dumps(dict(other)) == json.dumps(dict(first)) for other in others)


def test_of_methods_that_always_succeed_the_cheapest_is_advised_and_the_closest_is_first(rng):
    errors = {"fair": rng.normal(0, 0.1, 30), "fine": rng.normal(0, 0.01, 30), "poor": rng.normal(0, 9, 30)}
    assert ranked(errors).recommended == "fine"
    ranking = ranked(errors, {"fine": 100, "fair": 10, "poor": 1})
    assert (ranking.methods[0].method, ranking.recommended) == ("fine", "fair")
    assert "costs 10 times as much" in ranking.recommendation
    assert plan_budget(ranking, 1e6).shares == {"fair": 1}


def test_on_two_tasks_a_method_that_misses_one_is_not_advised_for_its_price():
    assert (
        ranked({"good": succeeding(1, 2), "cheap": succeeding(0.5, 2)}, {"good": 100, "cheap": 1}).recommended == "good"
    )


def test_a_tie_on_few_tasks_is_named_but_does_not_make_a_far_worse_method_the_advice():
    ranking = ranked({"good": succeeding(0.9, 10), "cheap": succeeding(0.5, 10)}, {"good": 100, "cheap": 1})
    assert (ranking.recommended, ranking.methods[0].tied_with) == ("good", ["cheap"])
    assert "The cheapest of those worth trying is cheap" in ranking.recommendation


def test_the_wanted_chance():
    def answer(want, tasks):
        errors = {"best": succeeding(1, tasks), "good": succeeding(0.95, tasks), "poor": succeeding(0.4, tasks)}
        return ranked(errors, {"best": 100, "good": 10, "poor": 1}, want=want)

    reached = answer(0.9, 400)
    assert (reached.want.verdict, reached.recommended, reached.want.candidate) == ("reached", "good", None)
    for_now = answer(0.9, 60)
    assert (for_now.recommended, for_now.want.candidate) == ("best", "good")
    early = answer(0.9, 20)
    assert (early.want.verdict, early.recommended, early.want.candidate) == ("unsettled", None, "good")
    assert f"About {early.want.more_tasks} more tasks" in early.recommendation
    needed = 20 + early.want.more_tasks
    assert [answer(0.9, round(needed * factor)).recommended for factor in (0.7, 1.3)] == ["best", "good"]
    none = ranked({"poor": succeeding(0.4, 50)}, want=0.9)
    assert (none.want.verdict, none.recommendation.startswith("No method here reaches")) == ("unreached", True)


def test_a_weak_group_is_named():
    ranking = ranked({"m": succeeding(0.75, 80)}, groups=np.repeat(["a", "b", "c", "radicals"], 20))
    assert ranking.methods[0].success_by_group["a"].observed_success == 1
    assert "much worse on radicals (0%)" in ranking.recommendation


def test_a_value_beyond_its_bound_succeeds_where_the_reference_is_on_it():
    comparison = Comparison.of([3.0, 0.0, -0.5, -9.0], {"m": [40.0] * 4}, bounds="nonpositive")
    assert rank(comparison).methods[0].observed_success == 0.75


@pytest.mark.parametrize(("criterion", "group_size"), [("order", 40), ("order", 2), ("screen", 10)])
def test_the_chance_of_an_order_or_a_screen_holds(rng, criterion, group_size):
    def entry(tasks):
        reference, groups = rng.normal(size=tasks), np.arange(tasks) // group_size
        comparison = Comparison.of(reference, {"m": reference + rng.normal(size=tasks)}, groups=groups)
        return rank(comparison, RankingOptions(criterion=criterion, pooled=True)).methods[0]

    whole = entry(20_000)
    true = 0.75 if criterion == "order" else 1 - whole.false_negatives
    assert whole.chance == pytest.approx(true, abs=0.012)
    assert np.mean([low <= true <= high for low, high in (entry(80).chance_interval for _ in range(60))]) >= 0.93


def test_a_constant_keeps_only_its_share_of_a_screen():
    ranking = rank(Comparison.of(np.arange(200.0), {"flat": 1.0}), RankingOptions(criterion="screen"))
    assert ranking.methods[0].observed_success == pytest.approx(0.3)


def test_a_molecules_conformers_count_as_fewer_than_their_number(rng, tmp_path):
    molecules = np.arange(200) // 10
    errors = np.where(molecules % 2, 0.01, 30) * rng.normal(size=200)
    rows = (f"m{row // 10},{row % 10},{row % 10 + error}\n" for row, error in enumerate(errors))
    (tmp_path / "t.csv").write_text("mol,ref,a\n" + "".join(rows))
    ranking = rank_table(tmp_path / "t.csv", reference="ref", group="mol", relative=True)
    assert (ranking.tasks, ranking.methods[0].independent_tasks) == (180, pytest.approx(20, rel=0.15))


@pytest.fixture
def study():
    """The method is exact on dense clusters, and misses on nearly all sparse ones."""
    structures, tasks = hydrogen_clusters(40, max_atoms=4)
    noise = np.random.default_rng(0).normal(0, 500, len(structures.names))
    tasks = replace(tasks, bounds=np.full(len(tasks.names), "none"))
    return simulated_results(structures, tasks, {"m": noise * np.char.startswith(structures.names, "sparse")})


def with_waiting(study, waiting):
    return replace(study, energies_hartree=np.where(waiting[:, None], np.nan, study.energies_hartree))


def test_the_tasks_of_one_cluster_go_together(study):
    units = task_units(study.structures, study.tasks.coefficients).reshape(-1, 3)
    assert (np.ptp(units, axis=1).max(), len(set(units[:, 0]))) == (0, 240)


def test_a_part_done_study_is_weighted_up_to_the_whole(study):
    late = [name.startswith("sparse") and int(name.split("-")[1]) > 8 for name in study.structures.names]
    ranking = rank_study(with_waiting(study, np.array(late)))
    assert (ranking.tasks, ranking.cautions) == (360 + 72, [])
    assert ranking.methods[0].chance == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(("late", "unseen"), [("sparse", "50%"), ("H4", "33%")])
def test_tasks_that_no_finished_one_stands_for_widen_the_interval(study, late, unseen):
    ranking = rank_study(with_waiting(study, np.char.find(study.structures.names, late) >= 0))
    low, high = ranking.methods[0].chance_interval
    assert (low < 0.5 < high, high - low > 0.33, f"{unseen} of the study" in ranking.cautions[0]) == (True, True, True)


def test_a_studys_shift_is_named_in_kcal_mol_whatever_the_unit(study):
    biased = replace(study, tasks=replace(study.tasks, reference_kcal_mol=study.tasks.reference_kcal_mol + 7))
    [offer] = rank_study(biased, unit="kJ/mol").shifted
    assert (offer.method, offer.shift) == ("m+shift:7", pytest.approx(7 * 4.184))
    [named] = rank_study(biased, unit="kJ/mol", methods="m+shift:7").methods
    assert (named.observed_success, named.cpu_seconds) == (offer.observed_success, offer.cpu_seconds)


def test_on_aconf_the_smaller_errors_win(shared_data):
    options = TableOptions(reference="Reference", group="Dataset", methods="B3LYP,CF22D")
    whole = read_comparison(shared_data / "tables" / "gscdb137_Reaction_Energies.xlsx", options)
    assert rank(whole.take(whole.groups == whole.group_names.index("ACONF"))).recommended == "CF22D"


@pytest.mark.parametrize(
    ("reference", "method", "options", "doubts"),
    [
        ("gfn1-0k", "am1", {}, ["level"]),
        ("gfn2", "hf/sto-3g", {}, ["level"]),
        ("hf/def2-qzvp", "mp2/def2-qzvp", {}, ["level"]),
        ("b3lyp/6-31+g*", "pbe0/def2-tzvp+solvent:water", {}, ["level", "basis"]),
        ("ccsd(t)/def2-svp", "mp2/def2-svp", {}, ["basis"]),
        ("ccsd(t)/def2-svp", "ccsd(t)/cc-pv(t+d)z", {"epsilon": 30, "unit": "kJ/mol"}, ["level"]),
        ("ccsd(t)/sto-3g", "am1", {"criterion": "order"}, []),
        ("psi4:mp2/aug-cc-pvtz", "r2scan-3c", {"epsilon": 0.2}, ["basis"]),
        ("ccsd(t)/cbs", "b2plyp-d3bj/def2-qzvp", {"epsilon": 0.1}, []),
        ("mp2/aug-cc-pv[tq]z", "ccsd(t)/sto-3g", {}, []),
        ("mp2/def2-qzvp+cp", "mp2/def2-qzvp", {}, []),
        ("pip:1f", "gfn2", {}, []),
    ],
)
def test_the_reference_is_questioned(reference, method, options, doubts):
    found = reference_doubts(reference, [method], RankingOptions(**options), ours=True)
    assert ["basis" if "too small" in doubt else "level" for doubt in found] == doubts


@pytest.mark.parametrize(
    ("header", "doubts"),
    [("MP2/cc-pVDZ,CCSD(T)/cc-pVTZ", 2), ("Exp,HF", 0), ("CASPT2/ANO,B3LYP/ANO", 0), ("W1,a+xx+xx", 0)],
)
def test_a_tables_reference_is_questioned_where_its_header_tells(cli, tmp_path, header, doubts):
    (tmp_path / "t.csv").write_text(f"{header}\n1.5,2.5\n3.5,3.25\n")
    assert cli("rank", tmp_path / "t.csv", "--reference", header.split(",")[0]).stdout.count("The reference") == doubts
