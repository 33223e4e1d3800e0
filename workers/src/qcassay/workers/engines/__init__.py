"""One small adapter for each engine, behind one function."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from qcassay.core.calculation import Calculation
from qcassay.core.method import Method
from qcassay.core.structure import Structure, as_vectors
from qcassay.core.units import ANGSTROM_PER_BOHR, KCAL_MOL_PER_HARTREE


def calculate(
    structure: Structure, methods: Sequence[Method], gradient: bool = False, files: Mapping[str, Path] = {}
) -> list[Calculation]:
    """One calculation for each of `methods`, which are of one family. An engine's failure is a result, not an error."""
    results = []
    spin = (structure.multiplicity or structure.electrons % 2 + 1) - 1
    for method in methods:
        start = time.process_time()
        try:
            energy, slope = _one_scf(structure, method, spin, gradient)
        except Exception as error:
            seconds = time.process_time() - start
            results.append(Calculation(method.name, structure.charge, None, None, seconds, failure=str(error)))
        else:
            seconds = time.process_time() - start
            vectors = as_vectors(slope) if gradient else None
            results.append(Calculation(method.name, structure.charge, spin + 1, energy, seconds, (), None, vectors))
    return results


def _one_scf(structure, method, spin, gradient):  # type: ignore[no-untyped-def]
    if method.engine == "tblite":
        from tblite.interface import Calculator

        xyz = structure.xyz / ANGSTROM_PER_BOHR
        calculator = Calculator(f"{method.level[:4].upper()}-xTB", structure.numbers, xyz, structure.charge, spin)
        calculator.set("verbosity", 0)
        result = calculator.singlepoint()
        return float(result["energy"]), result["gradient"] / ANGSTROM_PER_BOHR
    if method.engine == "mopac":
        from mopactools import api

        system = api.MopacSystem()
        system.natom = system.natom_move = len(structure.symbols)
        system.atom, system.coord = structure.numbers, structure.xyz.ravel()
        system.charge, system.spin, system.model = structure.charge, spin // 2, method.level.upper()
        result = api.from_data(system, api.MopacState())
        if result.error_msg:
            raise RuntimeError(result.error_msg[0])
        return result.heat / KCAL_MOL_PER_HARTREE, result.coord_deriv.reshape(-1, 3) / KCAL_MOL_PER_HARTREE
    from pyscf import gto

    atoms = list(zip(structure.symbols, structure.coordinates_angstrom, strict=True))
    molecule = gto.M(atom=atoms, basis=method.basis, charge=structure.charge, spin=spin, verbose=0)
    if not structure.electrons:
        return float(molecule.energy_nuc()), 0 * structure.xyz
    solver = molecule.UHF() if method.family.startswith("wavefunction") else molecule.UKS(xc=method.level)
    solver.run()
    if structure.electrons > 1 and method.level in ("mp2", "ccsd", "ccsd(t)"):
        solver = (solver.MP2() if method.level == "mp2" else solver.CCSD()).run()
    if not getattr(solver, "converged", True):
        raise RuntimeError("not converged")
    triples = solver.ccsd_t() if method.level == "ccsd(t)" and structure.electrons > 2 else 0
    return float(solver.e_tot + triples), solver.nuc_grad_method().kernel() / ANGSTROM_PER_BOHR if gradient else None
