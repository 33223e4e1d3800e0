"""Ordinary molecules on one core, beside a PySCF script with density fitting, Psi4's defaults and the bare engines."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", QCASSAY_MEMORY_LIMIT_MB="4000")

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from mopactools.api import MopacState, MopacSystem, from_data
from pyscf import gto
from pyscf.data.elements import chemcore
from rdkit import Chem
from rdkit.Chem import AllChem
from tblite.interface import Calculator

from benchmarks.processes import timed
from benchmarks.psi4_runs import has_psi4, run_psi4
from benchmarks.report import Row, main
from qcassay.core.structure import Structure
from qcassay.core.units import ANGSTROM_PER_BOHR
from qcassay.methods import calculate, parse_method

LEVELS = ("hf", "mp2", "pbe", "tpss", "b3lyp", "pbe0", "m06-2x", "wb97x")
MOLECULES = {
    "DMSO": "CS(C)=O",
    "pyridine": "c1ccncc1",
    "chlorobenzene": "Clc1ccccc1",
    "alanine": "C[C@H](N)C(=O)O",
    "cyclohexylamine": "NC1CCCCC1",
}
LARGE_MOLECULES = {
    "imatinib": "Cc1ccc(NC(=O)c2ccc(CN3CCN(C)CC3)cc2)cc1Nc1nccc(-c2cccnc2)n1",
    "verapamil": "COc1ccc(CCN(C)CCCC(C#N)(C(C)C)c2ccc(OC)c(OC)c2)cc1OC",
}


def embedded(smiles: str) -> Structure:
    molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
    AllChem.EmbedMolecule(molecule, randomSeed=1)
    AllChem.MMFFOptimizeMolecule(molecule)
    symbols = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    return Structure.checked(symbols, molecule.GetConformer().GetPositions(), Chem.GetFormalCharge(molecule))


def _ours(structure: Structure, *names: str) -> list[float]:
    """The CPU seconds that each is charged."""
    results = calculate(structure, [parse_method(name) for name in names])
    assert not any(each.failure for each in results), results
    return [each.cpu_seconds for each in results]


def _script(structure: Structure, level: str, basis: str) -> None:
    atoms = list(zip(structure.symbols, structure.coordinates_angstrom, strict=True))
    molecule = gto.M(atom=atoms, basis=basis, verbose=0, max_memory=4000)
    solver = (molecule.RHF() if level in ("hf", "mp2") else molecule.RKS(xc=level)).density_fit().run()
    if level == "mp2":
        solver.MP2(frozen=chemcore(molecule)).run()


def _ab_initio(name: str, structure: Structure, basis: str) -> Row:
    """The peer's eight take HF from its MP2, as a chemist's script would."""
    names = [f"{level}/{basis}" for level in LEVELS]
    alone = np.array([timed(partial(_ours, structure, each))[0] for each in names])
    together, charged = timed(partial(_ours, structure, *names))
    peers = {"PySCF": np.array([timed(partial(_script, structure, level, basis))[0] for level in LEVELS])}
    if has_psi4():
        peers["Psi4"] = np.array([each.cpu_seconds for each in run_psi4([(structure, each) for each in names])])
    best = np.min(list(peers.values()), axis=0)
    ratios, shares = best / alone, charged / alone
    return Row(
        f"{name} ({len(structure.symbols)} atoms), {basis}",
        f"{together:.1f} s together; alone {' '.join(f'{each:.1f}' for each in alone)}; "
        f"charged {shares.min():.2f} to {shares.max():.2f} of that",
        "; ".join(f"{peer} {seconds[1:].sum():.1f} s" for peer, seconds in peers.items()),
        f"{best[1:].sum() / together:.1f}× together; alone {ratios.min():.2f}× ({LEVELS[ratios.argmin()]}) "
        f"to {ratios.max():.1f}×",
    )


def _bare(structure: Structure, method: str) -> None:
    if method == "gfn2":
        calculator = Calculator("GFN2-xTB", structure.numbers, structure.xyz / ANGSTROM_PER_BOHR)
        calculator.set("verbosity", 0)
        calculator.singlepoint()
        return
    system = MopacSystem()
    system.natom, system.atom, system.coord = len(structure.symbols), list(structure.symbols), structure.xyz.ravel()
    system.model, system.natom_move = method.upper(), 0
    from_data(system, MopacState())


def _semiempirical(name: str, structure: Structure, method: str) -> Row:
    works = partial(_ours, structure, method), partial(_bare, structure, method)
    ours, bare = np.min([[timed(work)[0] for work in works] for _ in range(5)], axis=0)
    what = f"{name} ({len(structure.symbols)} atoms), {method}"
    return Row(what, f"{ours:.3f} s", f"bare engine {bare:.3f} s", f"{ours / bare:.2f} of its time")


def measure(_: Path | None) -> Iterator[Row]:
    for name, smiles in LARGE_MOLECULES.items():
        yield from (_semiempirical(name, embedded(smiles), method) for method in ("gfn2", "pm7", "am1"))
    # So that no side pays for imports.
    _ours(water := embedded("O"), *(f"{level}/def2-svp" for level in LEVELS))
    _script(water, "mp2", "def2-svp")
    for basis in ("def2-svp", "def2-tzvp"):
        yield from (_ab_initio(name, embedded(smiles), basis) for name, smiles in MOLECULES.items())


if __name__ == "__main__":
    main(measure)
