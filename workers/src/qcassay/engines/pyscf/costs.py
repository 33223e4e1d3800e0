"""Orders of magnitude for the time and the least memory of a calculation in a Gaussian basis."""

from qcassay.core.structure import Structure
from qcassay.engines.pyscf.basis import atomic_basis
from qcassay.engines.pyscf.settings import SEARCH_BASIS
from qcassay.methods import Cost, Model
from qcassay.methods.names import WAVEFUNCTION_LEVELS


def estimated_cost(model: Model, structure: Structure) -> Cost:
    name = model.parts_of_name
    basis = name.basis or SEARCH_BASIS
    functions = sum(atom.functions for symbol in structure.symbols if (atom := atomic_basis(basis, symbol)))
    occupied = structure.electrons / 2
    seconds, memory_mb = 0.05 + 1e-8 * functions**4, 400 + 1e-3 * functions**2
    if name.level not in WAVEFUNCTION_LEVELS:
        seconds += 0.1 * len(structure.symbols) * (1 + (functions / 60) ** 2)
    elif name.level != "hf":
        # The integrals are kept only where they fit; the amplitudes, and several arrays of their size, must.
        memory_mb += 5e-5 * (occupied * functions) ** 2
    if name.level.startswith("ccsd"):
        seconds += 0.2 + 1e-8 * (1 + occupied**2) * functions**4
    return Cost(seconds, memory_mb)
