"""Which findings of the model-selection paper hold on a finished study of its hydrogen clusters.

    python -m benchmarks.paper_findings DATA_FOLDER STUDY_ID

The study needs the paper's eleven methods, in any one basis, with CCSD(T) as its reference.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.report import Row, print_rows
from qcassay.analysis.anomalies import with_study_flags
from qcassay.analysis.selection import compare_study, fit_pair_potential, rank_study
from qcassay.analysis.selection.options import StudyOptions
from qcassay.core.data_folder import DataFolder
from qcassay.core.results import Results
from qcassay.methods.names import PAIR_POTENTIAL, MethodName
from qcassay.store.folder import visit

# Table 1 of the model-selection paper: D̂ with six Gaussians, and CPU seconds.
PAPER_TABLE_1 = {
    "CCSD+PP": (9.20e4, 3.64e8),
    "CCSD": (9.57e4, 3.64e8),
    "MP2": (6.17e5, 2.10e8),
    "HF": (8.17e5, 5.42e7),
    "wB97M-V": (5.63e5, 2.57e8),
    "B3LYP": (6.28e5, 8.51e7),
    "PBE": (7.00e5, 1.14e8),
    "GFN2+PP": (1.17e6, 9.31e4),
    "GFN2": (1.21e6, 9.31e4),
    "GFN1+PP": (1.13e6, 9.08e4),
    "GFN1": (1.17e6, 9.08e4),
    "PM7+PP": (9.11e5, 1.22e6),
    "PM7": (1.07e6, 1.22e6),
    "AM1+PP": (9.00e5, 1.18e6),
    "AM1": (9.60e5, 1.18e6),
    "PP": (1.15e6, 5.25e-2),
    "none": (1.18e6, 3.38e-2),
}
_NAMES = {name.lower(): name for name in PAPER_TABLE_1}


def findings(results: Results) -> Iterator[Row]:
    """The columns are the finding, what this study gives, what the paper gives, and whether the two agree."""
    # The paper's GFN energies are those extrapolated to 0 K.
    methods = [m for m in results.methods if m != results.reference and f"{m}-0k" not in results.methods]
    full_names = {_paper_name(method): method for method in (*methods, "none")}
    fits = {name: fit_pair_potential(results, method, free_mu=True) for name, method in full_names.items()}
    by_id = {str(number): fit for number, fit in enumerate(fits.values())}
    ranking = rank_study(results, by_id, methods=methods, rank_by="score")
    six = {_paper_name(entry.method): entry for entry in ranking.methods + ranking.baselines}
    pooled = rank_study(results, pooled=True, methods=methods)
    one = {_paper_name(entry.method): entry for entry in pooled.methods + pooled.baselines}
    order, paper_order = sorted(one, key=lambda n: six[n].score), sorted(one, key=PAPER_TABLE_1.__getitem__)

    def row(finding: str, here: str, paper: str, holds: bool) -> Row:
        return Row(finding, here, paper, "holds" if holds else "does not hold")

    ours, theirs = [six[n].d_hat / ranking.scored_tasks for n in order], [PAPER_TABLE_1[n][0] / 344_513 for n in order]
    correlation = spearmanr(ours, theirs).statistic
    yield row(
        f"the order of methods by D̂ for each task, on {ranking.scored_tasks:,} tasks (Spearman {correlation:.2f})",
        ", ".join(f"{name} {value:.2f}" for name, value in zip(order, ours, strict=True)),
        ", ".join(f"{name} {PAPER_TABLE_1[name][0] / 344_513:.2f}" for name in paper_order),
        order == paper_order,
    )
    yield row("CCSD is the best", order[0], "CCSD", order[0] == "CCSD")
    richer = sum(six[name].score < one[name].score for name in one)
    yield row("six Gaussians beat one", f"for {richer} of {len(one)}", "for all", richer == len(one))
    for finding, names in (
        ("ωB97M-V beats B3LYP, which beats PBE", ["wB97M-V", "B3LYP", "PBE"]),
        ("semiempirical methods are the worse the newer they are", ["AM1", "PM7", "GFN1", "GFN2"]),
        ("GFN2 is worse than no method", ["none", "GFN2"]),
    ):
        found = [name for name in order if name in names]
        yield row(finding, ", ".join(found), ", ".join(names), found == names)

    gains = {name: 1 - np.log(fit.success_after) / np.log(fit.success_before) for name, fit in fits.items()}
    helped = {name for name, gain in gains.items() if gain > 0.01}
    expected = ["CCSD", "GFN2", "GFN1", "PM7", "AM1", "none"]
    listed = ", ".join(f"{name} {gains[name]:.1%}" for name in sorted(helped, key=gains.__getitem__, reverse=True))
    yield row("a pair potential gains over 1%", listed, ", ".join(expected), helped == set(expected))
    most = max(gains, key=gains.__getitem__)
    yield row("PM7 gains the most from one", most, "PM7", most == "PM7")
    for name, degree in (("PM7", 14), ("CCSD", 22)):
        sweep = fits[name].sweeps[0]
        here = f"{sweep.degree} by TIC, {sweep.aic_degree} by AIC, of {len(sweep.aic_change)}"
        yield row(
            f"the AIC picks too high a degree for {name}", here, f"{degree} by TIC", sweep.aic_degree > sweep.degree
        )
    if curve := fits["PM7"].sweeps[0].curve_kcal_mol:
        here = f"{curve[0]:,.0f} kcal/mol at {fits['PM7'].sweeps[0].distances_angstrom[0]:.2f} Å"
        yield row("PM7 is far too repulsive at short range", here, "−1,790 kcal/mol at 0.3 Å", curve[0] < -100)

    tasks = compare_study(results, StudyOptions(methods=methods))
    additions = np.char.endswith(tasks.names, "electron_addition")
    for name, binds in (("GFN1", True), ("GFN2", True), ("AM1", False), ("PM7", False)):
        share = np.mean(tasks.predictions[full_names[name]][additions] < 0)
        paper = "of most clusters" if binds else "of none"
        yield row(f"{name} binds an extra electron", f"of {share:.0%}", paper, share > 0.5 if binds else share == 0)
    hull, paper_hull = list(map(_paper_name, ranking.hull)), ["PP", "GFN1+PP", "AM1+PP", "B3LYP", "CCSD+PP"]
    yield row("the hull", ", ".join(hull), ", ".join(paper_hull), [n for n in hull if n != "none"] == paper_hull)


def _paper_name(method: str) -> str:
    parts = MethodName.split(method)
    name = _NAMES[parts.level.removesuffix("-0k")]
    return f"{name}+PP".removeprefix("none+") if PAIR_POTENTIAL in parts.modifiers else name


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the data folder that holds the study")
    parser.add_argument("study_id")
    arguments = parser.parse_args()
    with visit(DataFolder(arguments.folder)) as store:
        study = with_study_flags(store.studies.results(arguments.study_id))
    print_rows(findings(study))
