"""The paper's fit: every term up to an order, perhaps pruned or augmented, and a ridge only where data are too few."""

from dataclasses import replace

import numpy as np

from qcassay.analysis.pip.basis.resizing import augmented, pruned
from qcassay.analysis.pip.basis.terms import Basis, full_basis
from qcassay.analysis.pip.fitting import resources
from qcassay.analysis.pip.fitting.design import Design
from qcassay.analysis.pip.fitting.regression import Candidates
from qcassay.analysis.pip.fitting.sizing import Load
from qcassay.analysis.pip.fitting.solvers import NormalEquations, StreamedQR
from qcassay.analysis.pip.kernel.definition import Variables
from qcassay.analysis.pip.options import FitOptions
from qcassay.analysis.potential.distances import Floats
from qcassay.analysis.potential.symmetry import Symmetry
from qcassay.core.training import TrainingData


def paper_candidates(
    data: TrainingData, r: Floats, symmetry: Symmetry, variables: Variables, load: Load, options: FitOptions
) -> tuple[Candidates, str]:
    """With a description of the basis. `r` are the distances in a sample of the data."""
    assert options.order
    y, _ = Variables.plain(variables.range_angstrom)(r)
    basis, described = _paper_basis(symmetry, y, options.order, options.terms)
    if options.terms is not None:  # Centring would change what a part of a full basis spans.
        variables = replace(variables, centre=np.zeros_like(variables.centre))
    design = Design(basis, variables, len(data.symbols), float(data.energies_hartree.min()))
    solver = load.solver(design, large=NormalEquations)
    if options.ridge is not None:
        ridges = [options.ridge]
    elif 3 * len(basis) <= resources.count_equations(data):  # As in the paper, which needs no ridge.
        ridges = [0.0]
    elif load.validated:
        ridges = (np.logspace(-12, 0, 13) if solver is StreamedQR else np.logspace(-11.5, -6.5, 21)).tolist()
    else:
        ridges = [1e-9]
    return Candidates(design, np.minimum(np.arange(len(basis)), 1.0), solver, [len(basis)], ridges), described


def _paper_basis(symmetry: Symmetry, y: Floats, order: int, terms: int | None) -> tuple[Basis, str]:
    basis = full_basis(symmetry, order)
    described = f"all {len(basis):,} terms up to order {order}"
    if terms is None or terms == len(basis):
        return basis, described
    if terms < len(basis):
        return pruned(basis, y, terms), f"{described}, pruned to {terms:,}"
    return augmented(basis, symmetry, y, terms), f"{described}, augmented to {terms:,}"
