"""The time and the least memory of a calculation in a Gaussian basis, to within a factor of two or three."""

from qcassay.core.structure import Structure
from qcassay.engines.pyscf.specification import Specification
from qcassay.methods import Cost


def estimated_cost(wanted: Specification, structure: Structure) -> Cost:
    functions, occupied = wanted.basis.functions(structure), structure.electrons / 2
    functional = wanted.level.functional
    seconds, memory_mb = 0.05 + 1e-8 * functions**4, 400 + 1e-3 * functions**2
    if functional:
        seconds += 0.1 * len(structure.symbols) * (1 + (functions / 60) ** 2)
    elif wanted.level.name != "hf":
        # The integrals are kept only where they fit; the amplitudes, and several arrays of their size, must.
        memory_mb += 5e-5 * (occupied * functions) ** 2
    if wanted.level.name.startswith("ccsd"):
        seconds += 0.2 + 1e-8 * (1 + occupied**2) * functions**4
    return Cost(seconds, memory_mb)
