"""The procedure of the model-selection paper's Appendix B on stock PySCF. It shares no code with our search.

Where the paper leaves a choice, the cheaper reading is taken: a guess holds only as many ions as the charge needs, the
search runs on PySCF's default grid, and CCSD is integral-direct.
"""

import math
import time
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from pyscf import gto, scf
from pyscf.dft.gen_grid import sg1_prune

from qcassay.core.structure import Structure

ALPHA_AND_BETA = ((1, 0), (0, 1), (0, 0), (1, 1))


def search(cluster: Structure, level: str, cpu_limit_seconds: float = math.inf) -> Any:
    """The lowest converged SCF in def2-SVP, over every guess with DIIS and ADIIS, as far as the limit allows."""
    deadline = time.process_time() + cpu_limit_seconds
    runs = (
        _solver(_molecule(cluster, "def2-svp", spin), level, diis).run(density)
        for diis in (scf.CDIIS, scf.ADIIS)
        for spin, density in _guesses(cluster)
        if time.process_time() < deadline
    )
    return min((run for run in runs if run.converged), key=lambda run: run.e_tot)


def large_basis_energies(cluster: Structure, level: str, basis: str, search_seconds: float) -> dict[str, float]:
    """The search, then the projection into `basis`. From `hf` the chain goes on to CCSD(T)."""
    small = search(cluster, level, search_seconds)
    large = _solver(_molecule(cluster, basis, small.mol.spin), level, small.DIIS)
    if level != "hf":
        large.grids.atom_grid = (99, 590)
    large.run(np.array([scf.addons.project_dm_nr2nr(small.mol, spin, large.mol) for spin in small.make_rdm1()]))
    if level != "hf":
        return {level: large.e_tot}
    mp2 = large.MP2().run()
    mp2.make_rdm1()
    ccsd = large.CCSD().run(direct=True, max_cycle=200, diis_space=12)
    return {"hf": large.e_tot, "mp2": mp2.e_tot, "ccsd": ccsd.e_tot, "ccsd(t)": ccsd.e_tot + ccsd.ccsd_t()}


def _guesses(cluster: Structure) -> Iterator[tuple[int, np.ndarray | None]]:
    for spin in range(cluster.electrons % 2, cluster.electrons + 1, 2):
        yield spin, None
    atom = gto.M(atom="H", basis="def2-svp", spin=1, verbose=0).UHF().run().make_rdm1()[0]
    for atoms in product(ALPHA_AND_BETA, repeat=len(cluster.symbols)):
        alpha, beta = np.array(atoms).T
        if (alpha + beta).sum() == cluster.electrons and (alpha == beta).sum() == abs(cluster.charge):
            yield int((alpha - beta).sum()), np.array([np.kron(np.diag(spin), atom) for spin in (alpha, beta)])


def _molecule(cluster: Structure, basis: str, spin: int) -> gto.Mole:
    atoms = list(zip(cluster.symbols, cluster.coordinates_angstrom, strict=True))
    return gto.M(atom=atoms, basis=basis, charge=cluster.charge, spin=spin, verbose=0, max_memory=2000)


def _solver(molecule: gto.Mole, level: str, diis: type) -> Any:
    solver = molecule.UHF() if level == "hf" else molecule.UKS(xc=level)
    solver.DIIS = diis
    if level != "hf":
        solver.nlcgrids.set(atom_grid=(50, 194), prune=sg1_prune)
    return solver
