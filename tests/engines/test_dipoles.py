"""A dipole is the slope of the energy in a uniform field, worked out here with PySCF alone."""

import numpy as np
import pytest
from pyscf import cc, dft, gto, mp, scf

from qcassay.core.structure import Structure
from qcassay.core.units import DEBYE_PER_E_BOHR
from qcassay.methods import calculate, parse_method

ALONG = np.array([2, -1, 2]) / 3
WATER = Structure(("O", "H", "H"), ((0.0, 0.1, 0.03), (0.1, 0.79, 0.587), (0.0, -0.72, 0.55)), 0, 1)
AMINO = Structure(("N", "H", "H"), WATER.coordinates_angstrom, 0, 2)
HELIUM_HYDRIDE = Structure(("He", "H"), ((0.3, 0.0, 0.0), (0.5, 0.2, 0.8)), 1, 1)


def energy_in_field(structure, level, field):
    atoms = list(zip(structure.symbols, structure.coordinates_angstrom, strict=True))
    molecule = gto.M(atom=atoms, basis="6-31g", charge=structure.charge, spin=structure.multiplicity - 1, verbose=0)
    solver = dft.KS(molecule, xc=level) if level == "pbe" else scf.HF(molecule)
    core = solver.get_hcore() + np.tensordot(field, molecule.intor("int1e_r"), 1)
    solver.get_hcore = lambda *_: core
    energy = solver.run(conv_tol=1e-12).e_tot - field @ (molecule.atom_charges() @ molecule.atom_coords())
    frozen = 1 if structure.electrons > 2 else None
    if level == "mp2":
        return energy + mp.MP2(solver, frozen=frozen).run().e_corr
    if level.startswith("ccsd"):
        cluster = cc.CCSD(solver, frozen=frozen).run(conv_tol=1e-11)
        return energy + cluster.e_corr + (cluster.ccsd_t() if level == "ccsd(t)" else 0)
    return energy


@pytest.mark.parametrize(
    ("structure", "level"),
    [
        *((each, level) for each in (WATER, AMINO) for level in ("hf", "pbe", "mp2", "ccsd", "ccsd(t)")),
        (HELIUM_HYDRIDE, "ccsd"),
    ],
)
def test_the_dipole_is_the_slope_in_a_field(structure, level):
    up, down = (energy_in_field(structure, level, strength * ALONG) for strength in (5e-4, -5e-4))
    (result,) = calculate(structure, [parse_method(f"{level}/6-31g+exact")], ["dipole"])
    assert result.dipole_debye @ ALONG == pytest.approx(-(up - down) / 1e-3 * DEBYE_PER_E_BOHR, abs=3e-4)
