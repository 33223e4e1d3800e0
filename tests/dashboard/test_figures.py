"""What figures and tables say, checked against values worked out here."""

import base64
import csv
import json
import re
import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from qcassay.analysis.figures import Axis, Series, chart
from qcassay.analysis.figures.answer import describe_answer
from qcassay.analysis.figures.errors import ErrorChoice, describe_errors
from qcassay.analysis.figures.failures import cause_of
from qcassay.analysis.figures.labels import place_labels, short_names
from qcassay.analysis.figures.molecule import describe_molecule
from qcassay.analysis.figures.report import report_html
from qcassay.analysis.figures.structures import distance_histograms
from qcassay.analysis.selection import Comparison, plan_budget, rank
from qcassay.analysis.selection.options import RankingOptions
from qcassay.api import calculate
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from tests.dashboard.inputs import svg_texts

COSTS = {"cheap": 1.0, "poor": 30.0, "good": 100.0}


def comparison_of(tasks=2000, **columns):
    rng = np.random.default_rng(0)
    reference = rng.normal(0, 50, tasks)
    errors = {"cheap": rng.normal(2, 5, tasks), "poor": rng.normal(0, 9, tasks), "good": rng.normal(0, 1.5, tasks)}
    comparison = Comparison.of(reference, {name: reference - error for name, error in errors.items()}, **columns)
    return replace(comparison, cost_of=lambda rows: {name: cost * len(rows) for name, cost in COSTS.items()})


def drawn(figure, kind):
    """The points of each series that is drawn with this kind of mark."""
    pairs = zip(figure.spec["marks"], figure.spec["data"], strict=True)
    return [data["values"] for mark, data in pairs if mark["type"] == kind]


def test_a_histogram_counts_every_task_and_its_curve_has_their_moments():
    comparison = comparison_of()
    comparison = replace(comparison, flagged={"cheap": np.arange(2000) < 300})
    errors = comparison.reference - comparison.predictions["cheap"]
    (figure,) = describe_errors(rank(comparison), comparison, ErrorChoice(method="cheap")).figures
    _, everything, unflagged = drawn(figure, "rect")
    assert [sum(bar["y"] for bar in bars) for bars in (everything, unflagged)] == [2000, 1700]
    assert all(bar["y"] == np.sum((bar["x"] <= errors) & (errors < bar["x2"])) for bar in everything)
    width = everything[0]["x2"] - everything[0]["x"]
    for curve, sample in zip(drawn(figure, "line"), (errors, errors[300:]), strict=True):
        x, y = np.array([(point["x"], point["y"]) for point in curve]).T
        assert y == pytest.approx(len(sample) * width * stats.norm.pdf(x, sample.mean(), sample.std()), rel=1e-5)


def test_a_wild_error_is_marked_and_listed_but_does_not_stretch_the_axis():
    comparison = comparison_of()
    comparison.predictions["good"].base[77] += 1e6
    view = describe_errors(rank(comparison), comparison, ErrorChoice(method="good"))
    (figure,) = view.figures
    assert max(map(abs, figure.spec["scales"][0]["domain"])) < 20
    assert "Off the axis: 1." in figure.caption
    assert drawn(figure, "symbol")[0][0]["target"] == view.largest.targets[0] == {"task": 77, "method": "good"}


def test_pages_of_the_largest_errors_and_of_the_histograms_cover_everything_once():
    comparison = comparison_of(50, groups=[f"group {task % 14}" for task in range(50)])
    ranking = rank(comparison)
    pages = [
        describe_errors(ranking, comparison, ErrorChoice(method="poor", offset=o, panel=p))
        for o, p in [(0, 0), (20, 12), (40, 24)]
    ]
    order = np.argsort(-np.abs(comparison.reference - comparison.predictions["poor"]))
    assert [target["task"] for page in pages for target in page.largest.targets] == order.tolist()
    assert [page.largest.more for page in pages] == [True, True, False]
    assert [f.title for page in pages for f in page.figures] == ["poor", *(f"poor: group {g}" for g in range(14))]


def test_the_size_of_a_description_does_not_grow_with_the_study():
    sizes = []
    for tasks in (2000, 60_000):
        comparison = comparison_of(tasks)
        figures = describe_errors(rank(comparison), comparison, ErrorChoice()).figures
        sizes.append(len(json.dumps([figure.spec for figure in figures])))
    assert sizes[1] < 1.2 * sizes[0]


@pytest.mark.parametrize(("rank_by", "height"), [("chance", "chance"), ("score", "success_probability")])
def test_the_hull_joins_the_best_methods_and_a_plan_lies_on_it(rank_by, height):
    ranking = rank(comparison_of(), RankingOptions(rank_by=rank_by))
    chances = {entry.method: 100 * getattr(entry, height) for entry in ranking.methods}
    plan = plan_budget(ranking, 2000 * 50.0)
    figure = describe_answer(replace(ranking, plan=plan)).costs.figure
    best, others, (planned,) = drawn(figure, "symbol")
    assert [point["target"]["method"] for point in others] == ["poor"]
    assert {p["x"]: p["y"] for p in best} == pytest.approx({1: chances["cheap"], 100: chances["good"]})
    x, y = np.array([(point["x"], point["y"]) for point in drawn(figure, "line")[0]]).T
    share = (x - 1) / 99
    straight = np.log if rank_by == "score" else np.asarray
    assert straight(y) == pytest.approx(straight(chances["cheap"]) * (1 - share) + straight(chances["good"]) * share)
    assert (planned["x"], planned["y"]) == pytest.approx((50, np.interp(50, x, y)), rel=0.01)


def test_the_rankings_csv_has_its_numbers_in_full():
    ranking = rank(comparison_of(200))
    best = next(csv.DictReader(describe_answer(ranking).ranking.csv.removeprefix("\ufeff").splitlines()))
    assert (best["Method"], float(best["MAE (kcal/mol)"])) == ("good", ranking.methods[0].mae)


@pytest.mark.parametrize(
    ("reference", "prediction", "columns", "options"),
    [
        ([1.0], [1.0], {}, {}),
        ([1.0] * 9, [3.0] * 9, {}, {"error_model": "laplace"}),
        ([0.0, 1e14, 5], [1e-14, -1e14, 5], {}, {}),
        ([3.0, 4, 5], [9.0, 8, 7], {"bounds": "nonpositive"}, {}),
        ([1.0, 2, 3, 4], [1.0, 2, np.nan, np.nan], {"groups": list("aabb")}, {}),
        (range(40), np.arange(40) ** 1.1, {}, {"criterion": "order"}),
        (range(40), np.arange(40) ** 1.1, {}, {"error_model": "student", "unit": "</text>'\\", "epsilon": 2}),
    ],
)
def test_awkward_data_still_give_a_report_with_sound_pictures(reference, prediction, columns, options):
    comparison = Comparison.of(reference, {"<b>=x": prediction}, **columns)
    comparison = replace(comparison, cost_of=lambda rows: {"<b>=x": 1.0})
    html = report_html("<script>", rank(comparison, RankingOptions(**options)), comparison)
    assert "<script>" not in html
    assert "<b>" not in html
    pictures = [base64.b64decode(data).decode() for data in re.findall(r'svg\+xml;base64,([^"]+)', html)]
    assert len(pictures) >= 3
    assert not any("NaN" in picture for picture in pictures)
    assert "<b>=x" in [text.text for text in ElementTree.fromstring(pictures[1]).iterfind(".//{*}text")]


def test_labels_stay_inside_the_plot_and_apart():
    x, y = np.random.default_rng(0).uniform(0, [[400], [200]], (2, 40))
    offsets = place_labels(x, y, ["eight ch"] * 40, 400, 200)
    middles = [(px + offset[0], py + offset[1]) for px, py, offset in zip(x, y, offsets, strict=True) if offset]
    assert 20 < len(middles) < 40
    assert all(24 < mx < 376 for mx, _ in middles)
    assert all(abs(a[0] - b[0]) > 48 or abs(a[1] - b[1]) > 12 for a, b in combinations(middles, 2))


@pytest.mark.parametrize("seed", range(6))
def test_a_model_keeps_distances_and_handedness(seed):
    xyz = np.random.default_rng(seed).normal(0, 1, (4, 3))
    shown = np.array([atom.position_angstrom for atom in describe_molecule(["C", "H", "F", "Cl"], xyz).atoms])
    assert pdist(shown) == pytest.approx(pdist(xyz), abs=1e-3)
    assert np.linalg.det(shown[1:] - shown[0]) == pytest.approx(np.linalg.det(xyz[1:] - xyz[0]), abs=1e-2)


def test_fragments_are_joined_by_their_closest_atoms():
    model = describe_molecule(["H"] * 4, [[0, 0, z] for z in (0, 0.74, 3, 3.74)])
    assert (model.bonds, model.contacts) == ([[0, 1], [2, 3]], [[1, 2]])


def test_distances_are_counted_for_each_pair_of_elements():
    water = Structure.checked(["H", "O", "H"], [[0.96, 0, 0], [0, 0, 0], [0, 0.96, 0]])
    figures = distance_histograms([water, Structure.checked(["O", "H"], [[0, 0, 0], [0, 0, 1.1]])])
    assert {figure.title: figure.caption for figure in figures} == {
        "H–O distances": "Pairs: 3, from 0.96 to 1.10 Å.",
        "H–H distances": "Pairs: 1, from 1.36 to 1.36 Å.",
    }


def test_a_figure_is_saved_in_the_format_of_its_name(tmp_path):
    figure = chart("Scan", "", Axis("Angle (°)"), Axis("Energy (eV)"), [Series("Surface", [0, 1, 2], [1, np.nan, 3])])
    for name, start in {"a.svg": b"<svg", "a.PNG": b"\x89PNG", "a.pdf": b"%PDF"}.items():
        figure.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(InputError, match="must end in"):
        figure.save(tmp_path / "a.jpg")


def test_describing_a_figure_imports_nothing_heavy():
    code = "import sys, qcassay.analysis.figures; print(*{'scipy', 'vl_convert', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    "names",
    [
        [f"wb97m-v/def2-tzvp+solvent:{solvent}+exact+cp" for solvent in ("water", "methanol", "dmso")],
        ["am1+pp:0123456789abcdef", "am1+pp:0123fedcba987654", "am1"],
        ["a" * 100 + "b" + "a" * 99, "a" * 100 + "c" + "a" * 99],
    ],
)
def test_long_names_are_never_cut_alike(names):
    short = short_names(names)
    assert len(set(short)) == len(names)
    assert max(map(len, short)) <= 30


def test_a_saved_figure_has_its_title_and_its_names_in_full(tmp_path):
    name = "b3lyp-d3bj/def2-tzvp+solvent:acetonitrile+exact"
    figure = chart("Ties", "", Axis("x"), Axis("", names=[name]), [Series("", [1], [0], "points")])
    figure.save(tmp_path / "a.svg")
    assert {"Ties", name} <= set(svg_texts(tmp_path / "a.svg"))


@pytest.mark.parametrize(
    ("limit", "cause"), [({"time_limit_seconds": 1e-3}, "out of time"), ({"memory_limit_mb": 1}, "out of memory")]
)
def test_real_failures_are_told_by_their_wording(examples, limit, cause):
    (failed,) = calculate(examples / "water.xyz", "ccsd/def2-tzvp", **limit)
    assert cause_of(failed.failure).name == cause
