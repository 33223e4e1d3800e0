"""Tasks whose atoms do not balance, such as one species' total energy, mean something only on a common zero."""

import numpy as np
from ase.data import chemical_symbols
from scipy.sparse import csr_array

from qcassay.analysis.selection.likelihood import Mask
from qcassay.core.results import Results
from qcassay.core.task import BALANCED
from qcassay.methods.parsing import energy_zero


def off_scale(results: Results) -> tuple[Mask, list[str]]:
    """(methods, tasks): where a method's zero of energy is not the reference's. With it, a reason for each method.

    Reference values are taken for total energies.
    """
    structures = results.structures
    atoms = np.ones(len(structures.numbers)), structures.numbers, structures.offsets
    counts = csr_array(atoms, shape=(len(structures.charges), len(chemical_symbols)))
    tasks, numbers = (abs(results.tasks.coefficients @ counts) > BALANCED).nonzero()
    failed, reasons = np.zeros((len(results.methods), len(results.tasks.names)), bool), {}
    # Number 0 is a ghost atom.
    for number in np.unique(numbers[numbers > 0]):
        symbol = chemical_symbols[number]
        wanted = energy_zero(results.reference, symbol) if results.reference else ""
        for column, method in enumerate(results.methods):
            if None not in (zero := energy_zero(method, symbol), wanted) and zero != wanted:
                failed[column, tasks[numbers == number]] = True
                reasons[column] = zero or "bare nuclei and electrons"
    return failed, [
        f"{results.methods[column]} fails each task whose atoms do not balance ({failed[column].sum():,} here): "
        f"it counts energy from {zero}, and the reference does not."
        for column, zero in reasons.items()
    ]
