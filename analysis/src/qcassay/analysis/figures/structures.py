"""What a study's structures are like: their distances (Fig. 1 of the model-selection paper), and Fig. 9."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist

from qcassay.analysis.figures import Axis, Figure, Series, chart
from qcassay.analysis.figures.theme import PALE_BLUE
from qcassay.core.flags import RULES
from qcassay.core.structure import Structure

_MOST_PAIRS_OF_ELEMENTS = 11


def distance_histograms(structures: Sequence[Structure]) -> list[Figure]:
    """One for each of the commonest pairs of elements."""
    found: defaultdict[tuple[str, ...], list[NDArray[np.float64]]] = defaultdict(list)
    alike = defaultdict(list)
    for structure in structures:
        alike[structure.symbols].append(pdist(structure.xyz))
    for symbols, rows in alike.items():
        pairs, distances = np.sort(np.array(symbols)[np.transpose(np.triu_indices(len(symbols), 1))]), np.array(rows)
        for pair in np.unique(pairs, axis=0):
            found[tuple(pair.tolist())].append(distances[:, (pairs == pair).all(axis=1)].ravel())
    joined = sorted(((pair, np.concatenate(parts)) for pair, parts in found.items()), key=lambda each: -len(each[1]))
    return [_distances("–".join(pair), distances) for pair, distances in joined[:_MOST_PAIRS_OF_ELEMENTS]]


def multireference_histogram(deviations: Sequence[float]) -> Figure:
    threshold = RULES["mp2_density_deviation"].threshold
    counts, edges = np.histogram(deviations, 50, (0, 1.1 * max(threshold, *deviations)))
    past = sum(deviation > threshold for deviation in deviations)
    return chart(
        "Multi-reference character",
        "The largest distance of an MP2 natural occupation from 0 or 1. Near 0.5, one determinant is no start. "
        f"Past the flag's threshold: {past:,} of {len(deviations):,} structures.",
        Axis("Deviation of the occupation (electrons)", (0, edges[-1])),
        Axis("Structures", log=True, integers=True),
        [Series("Structures", edges, counts, "bars", PALE_BLUE), Series("Flagged beyond", [threshold], mark="limit")],
        height=230,
    )


def _distances(pair: str, distances: NDArray[np.float64]) -> Figure:
    counts, edges = np.histogram(distances, 50, (0, 1.1 * distances.max()))
    short = RULES["short_distance"].threshold
    return chart(
        f"{pair} distances",
        f"Pairs: {len(distances):,}, from {distances.min():.2f} to {distances.max():.2f} Å.",
        Axis("Distance (Å)", (0, edges[-1])),
        Axis("Pairs of atoms", integers=True),
        [Series("Pairs", edges, counts, "bars", PALE_BLUE), Series("Flagged below", [short], mark="limit")],
        height=230,
    )
