"""Model selection: its speed at the paper's size, its statistics on simulated data, and the public tables."""

import csv
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from scipy import optimize, special, stats

from benchmarks.processes import QCASSAY, children_cpu_seconds, in_new_process, peak_memory_gb, timed
from benchmarks.report import Row, main
from benchmarks.simulated_study import hydrogen_clusters, pair_sums, planted, simulated_results
from qcassay.analysis.selection import Comparison, Ranking, compare_study, fit_pair_potential, rank_study, rank_table
from qcassay.analysis.selection.error_models import GAUSSIAN
from qcassay.analysis.selection.fitting import fit_errors
from qcassay.analysis.selection.likelihood import Errors, task_terms
from qcassay.analysis.selection.options import StudyOptions
from qcassay.core.csv_export import to_csv

PAPER_TASKS = 344_513
CONFORMER_COST_NAMES = "wb97=wb97x,gfn1=gfn,pm7E=pm7,pm7HOF=pm7,ani1cc=ani-1ccx,ani2=ani-2x"


def measure(data: Path | None) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        table = Path(folder) / "table.csv"
        yield from in_new_process(_at_the_papers_size, table)
        yield Row("`qcassay rank`, the same as a CSV file", _command(table, "--group", "group", "--bound", "bound"))
    yield Row("`qcassay rank`, 360 rows, from a cold start", _command(Path("tests/golden/success_table.csv")))
    for name, distribution in (("Gaussian", stats.norm()), ("Laplace", stats.laplace(scale=0.5**0.5))):
        tic, gap = tic_and_gap(distribution)
        yield Row(f"mean TIC of a Gaussian on 400 {name} errors", f"{tic:.2f}", f"gap to fresh data: {gap:.2f}; AIC: 2")
    yield _planted_degrees()
    if data:
        yield from _public_tables(data / "tables")


def _at_the_papers_size(table: Path) -> list[Row]:
    structures, tasks = hydrogen_clusters(9570, tasks=PAPER_TASKS)
    rng, count = np.random.default_rng(0), len(structures.names)
    errors = {f"m{i}": 0.3 * 1.6**i * (rng.standard_t(4, count) + structures.charges) for i in range(11)}
    results = simulated_results(structures, tasks, errors)
    seconds = timed(lambda: rank_study(results))[0]
    size = f"{PAPER_TASKS:,} tasks"
    rows = [Row(f"ranking 11 methods on {size}", f"{seconds:.1f} s, {peak_memory_gb(psutil.Process()):.2f} GB")]

    noise = rng.normal(0, 1.5, PAPER_TASKS)
    corrected = simulated_results(structures, tasks, {"m": -pair_sums(structures, planted)}, noise)
    seconds, fit = timed(lambda: fit_pair_potential(corrected, "m"))
    found = f"degree {fit.sweeps[0].degree}, {fit.potential.curves[0].cutoff_angstrom:.3f} Å"
    figures = f"{seconds:.0f} s, {peak_memory_gb(psutil.Process()):.2f} GB; {found}"
    rows.append(Row(f"sweep to degree 100 on {size}, cutoff fitted", figures, "planted: degree 4, 2.5 Å"))

    comparison = compare_study(results, StudyOptions())
    one = comparison.errors(comparison.predictions["m5"], 1.0)
    ours, fit = timed(lambda: fit_errors(one))
    for analytic, gradient in ((False, "its own finite differences"), (True, "an analytic gradient")):
        peer, d_hat = timed(lambda analytic=analytic: bfgs(one, analytic))
        figures = f"{ours:.2f} s, D̂ {fit.d_hat.sum():.2f}", f"SciPy's BFGS with {gradient}: {peer:.1f} s, D̂ {d_hat:.2f}"
        rows.append(Row(f"six-group fit with its TIC on {size}", *figures, f"{peer / ours:.0f}×"))

    columns = [tasks.names, tasks.groups, tasks.bounds, comparison.reference, *comparison.predictions.values()]
    header = ["task", "group", "bound", "reference", *errors]
    table.write_bytes(to_csv(header, zip(*(column.tolist() for column in columns), strict=True)))
    return rows


def bfgs(errors: Errors, analytic: bool) -> float:
    """The least D̂ that SciPy finds, from the moments, with no TIC. It is told the natural scale of each parameter."""
    lower, upper = errors.windows()
    mean = errors.mean(errors.residuals)
    spread = np.sqrt(errors.mean((errors.residuals - mean[errors.groups]) ** 2))

    def objective(x: np.ndarray) -> float | tuple[float, np.ndarray]:
        shift, stretch = x.reshape(2, -1)
        mu, sigma = (mean + spread * shift)[errors.groups], (spread * np.exp(stretch))[errors.groups]
        a, b = (lower - mu) / sigma, (upper - mu) / sigma
        mirrored = a + b > 0
        near, far = special.log_ndtr(np.where(mirrored, -a, b)), special.log_ndtr(np.where(mirrored, -b, a))
        log_p = near + np.log1p(-np.exp(far - near))
        if not analytic:
            return -log_p.mean()
        at_a, at_b = (np.exp(-end * end / 2 - log_p) / np.sqrt(2 * np.pi) for end in (a, b))
        by_sigma = np.nan_to_num(b) * at_b - np.nan_to_num(a) * at_a
        gradient = np.r_[errors.total((at_b - at_a) / sigma) * spread, errors.total(by_sigma)]
        return -log_p.mean(), gradient / len(log_p)

    return optimize.minimize(objective, np.zeros(2 * len(mean)), jac=analytic or None, method="BFGS").fun * len(lower)


def tic_and_gap(distribution: object, samples: int = 1500, tasks: int = 400) -> tuple[float, float]:
    """The mean TIC of Gaussian fits to samples of errors, and the mean rise of D̂ from each sample to fresh data."""

    def as_errors(values: np.ndarray, weights: np.ndarray | float = 1.0) -> Errors:
        groups = np.repeat(np.arange(samples), len(values) // samples)
        return Comparison.of(3 * values, {}, groups=groups, weights=weights).errors(np.zeros(len(values)), 1.0)

    drawn = as_errors(distribution.rvs(samples * tasks, random_state=3))
    nodes = np.linspace(-14, 14, 561)
    density = distribution.pdf(nodes)
    fresh = as_errors(np.tile(nodes, samples), np.tile(tasks * density / density.sum(), samples))

    def gap(mu: np.ndarray, sigma: np.ndarray) -> float:
        new, old = (each.total(task_terms(each, GAUSSIAN, mu, sigma).loss) for each in (fresh, drawn))
        return np.mean(new - old)

    # At fixed parameters the gap is only the samples' luck, whose expectation is zero; taking it out cuts the noise.
    fit = fit_errors(drawn)
    return fit.tic.mean(), gap(fit.mu, fit.sigma) - gap(np.zeros(samples), np.full(samples, fit.sigma.mean()))


def _planted_degrees() -> Row:
    structures, tasks = hydrogen_clusters(100)
    degrees: dict[float, list[int]] = {1.0: [], 0.0: []}
    for seed in range(20):
        noise = np.random.default_rng(100 + seed).normal(0, 1.5, len(tasks.names))
        for strength, found in degrees.items():
            results = simulated_results(structures, tasks, {"m": -strength * pair_sums(structures, planted)}, noise)
            found.append(fit_pair_potential(results, "m", max_degree=40).sweeps[0].degree)
    found = f"4 in {degrees[1.0].count(4)}, {min(degrees[1.0])} to {max(degrees[1.0])} in all"
    return Row(
        "degree chosen for a planted potential of degree 4, in 20 samples of 1,200 atom removals",
        found,
        f"with none planted, a potential in {np.count_nonzero(degrees[0.0])}",
    )


def rank_conformers(tables: Path) -> Ranking:
    costs = {"costs": tables / "hutchison_total-timing.csv", "cost_names": CONFORMER_COST_NAMES}
    return rank_table(tables / "hutchison_data-final.csv", reference="dlpno", group="name", relative=True, **costs)


def spearman_gaps(ranking: Ranking, tables: Path) -> dict[str, float]:
    """How far each median Spearman correlation is from the one that the table's authors published."""
    with (tables / "hutchison_data-time-analysis.csv").open(encoding="utf-8-sig") as file:
        published = {row["method2"]: float(row["med spearman"]) for row in csv.DictReader(file)}
    return {e.method: abs(e.median_spearman - published[e.method]) for e in ranking.methods if e.method in published}


def _public_tables(tables: Path) -> Iterator[Row]:
    path = tables / "gscdb137_Reaction_Energies.xlsx"
    seconds, ranking = timed(lambda: rank_table(path, reference="Reference", group="Dataset"))
    leaders = ", ".join(f"{entry.method} {entry.chance:.0%}" for entry in ranking.methods[:3])
    yield Row("GSCDB137 by data set", f"{leaders}; {seconds:.1f} s")
    seconds, ranking = timed(lambda: rank_conformers(tables))
    gaps = spearman_gaps(ranking, tables)
    same, worst = sum(gap < 5e-4 for gap in gaps.values()), max(gaps, key=gaps.__getitem__)
    agreement = f"{same} of {len(gaps)} equal to 3 decimals; the largest gap is {gaps[worst]:.3f} ({worst})"
    yield Row("conformers: median Spearman correlations", agreement, "Folmsbee and Hutchison's")
    yield Row("conformers: cost–success hull", f"{', '.join(ranking.hull)}; {seconds:.1f} s")


def _command(table: Path, *options: str) -> str:
    before = children_cpu_seconds()
    subprocess.run([*QCASSAY, "rank", table, "--reference", "reference", *options], check=True, capture_output=True)
    return f"{children_cpu_seconds() - before:.1f} s"


if __name__ == "__main__":
    main(measure)
