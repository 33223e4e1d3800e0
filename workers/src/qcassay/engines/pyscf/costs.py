"""The CPU time and the least memory of a calculation in a Gaussian basis. `benchmarks.cost_estimates` checks them."""

from qcassay.core.structure import Structure
from qcassay.engines.pyscf.specification import Specification
from qcassay.methods import Cost

# Two spins, and a search among states.
_OPEN_SHELL_FACTOR = 4.5


def estimated_cost(wanted: Specification, structure: Structure) -> Cost:
    functions, occupied = wanted.basis.functions(structure), structure.electrons / 2
    functional, is_coupled_cluster = wanted.level.functional, wanted.level.name.startswith("ccsd")
    # Integrals and grids are kept only where they fit, but amplitudes, and several arrays of their size, must.
    memory_mb = 400 + 1e-3 * functions**2
    seconds = 0.02 + (functions**3 * (6e-8 + 5e-9 * occupied) if wanted.is_fitted else 1e-8 * functions**4)
    if functional:
        seconds += len(structure.symbols) * (0.015 + 8e-4 * functions) * (2 if functional.vv10 else 1)
    if functional.mp2 if functional else wanted.level.name != "hf":
        seconds += functions**3 * (4e-8 + 1e-10 * occupied**2)
        keeps_amplitudes = is_coupled_cluster or not wanted.is_fitted
        memory_mb += 5e-5 * (occupied * functions) ** 2 if keeps_amplitudes else 3e-5 * occupied * functions**2
    if is_coupled_cluster:
        seconds += 0.25 + 1.2e-9 * (1 + occupied / 50) * (5 + occupied**2) * functions**4
    is_open = structure.electrons % 2 or (structure.multiplicity or 1) > 1 or structure.has_open_d_or_f_shell
    return Cost(seconds * (_OPEN_SHELL_FACTOR if is_open or structure.is_hydrogen_cluster else 1), memory_mb)
