"""Every functional and basis that the parser accepts is whole."""

import ctypes
from contextlib import suppress

import numpy as np
import pytest
from ase.data import atomic_numbers
from pyscf import dft, gto
from pyscf.dft import libxc

from qcassay.core.errors import InputError
from qcassay.engines.pyscf.basis import BasisSet, _exchange_names, lowest_level, parse_basis
from qcassay.engines.pyscf.functional import _SPELT_OUT, COMPOSITES, parse_functional

# libxc's own flags: it has an energy, it is for three dimensions, and its range separation is by the Yukawa kernel.
HAS_ENERGY, THREE_DIMENSIONS, YUKAWA = 1, 1 << 7, 1 << 9 | 1 << 12


def accepted(parse, names):
    found = {}
    for name in names:
        with suppress(InputError):
            found[name] = parse(name.lower())
    return found


@pytest.fixture(scope="module")
def functionals():
    short = {name.partition("_XC_")[2] for name in libxc.XC_CODES}
    found = accepted(parse_functional, {*libxc.XC_CODES, *libxc.XC_ALIAS, *short, "lda"} - {""})
    return {functional.xc: functional for functional in found.values()}


def test_libxc_itself_finds_no_fault_with_any_functional(functionals):
    library = libxc._itrf
    library.xc_func_alloc.restype = library.xc_func_get_info.restype = ctypes.c_void_p
    numbers = {int(number) for functional in functionals.values() for number, _ in functional.libxc}
    assert len(numbers) > 200
    for number in numbers:
        handle = ctypes.c_void_p(library.xc_func_alloc())
        library.xc_func_init(handle, number, 1)
        flags = library.xc_func_info_get_flags(ctypes.c_void_p(library.xc_func_get_info(handle)))
        assert flags & (HAS_ENERGY | THREE_DIMENSIONS | YUKAWA) == HAS_ENERGY | THREE_DIMENSIONS, number


@pytest.mark.parametrize("name", [*(f"{name}/sto-3g" for name in _SPELT_OUT), *COMPOSITES])
def test_every_functional_that_is_defined_here_runs(molecule, run, name):
    assert run(molecule("F 0 0 0; H 0 0 0.92"), name).energy_hartree < -20


def test_every_functional_gives_neon_its_exchange_and_correlation(functionals):
    """The exact value is −12.5 hartree. Those fitted to shieldings or band gaps stray by up to a third."""
    neon = gto.M(atom="Ne", basis="cc-pvdz", verbose=0).RHF().run()
    density, numint = neon.make_rdm1(), dft.numint.NumInt()
    grid = dft.Grids(neon.mol).set(atom_grid=(60, 14), prune=None).build()
    found = {}
    for xc in functionals:
        omega, long_range, short_range = numint.rsh_and_hybrid_coeff(xc)
        exact = short_range * neon.get_k() + (long_range - short_range) * (neon.get_k(omega=omega) if omega else 0)
        found[xc] = numint.nr_rks(neon.mol, grid, xc, density)[1] - np.vdot(exact, density) / 4
    assert not ", ".join(f"{xc} {energy:.1f}" for xc, energy in found.items() if not -17 < energy < -10.5)


@pytest.mark.parametrize(
    ("basis", "symbol", "core_electrons"), [("ma-def2-svp", "Yb", 28), ("grimme-vdzp", "O", 2), ("lanl2dz", "I", 46)]
)
def test_a_valence_basis_brings_its_core_potential(basis, symbol, core_electrons):
    assert BasisSet(parse_basis(basis))[symbol].core_electrons == core_electrons


@pytest.mark.parametrize(("basis", "symbol"), [("pob-tzvp-rev2", "I"), ("cc-pvdz-pp-nr", "Cu")])
def test_a_valence_basis_is_never_run_with_all_electrons(basis, symbol):
    with suppress(InputError):
        assert BasisSet(parse_basis(basis))[symbol].core_electrons > 0


def test_the_lowest_level_tells_a_valence_basis():
    assert lowest_level(BasisSet("def2-svp")["Br"].shells, "Br") == pytest.approx(1, abs=0.005)
    assert lowest_level(BasisSet("def2-svp")["I"].shells, "I") < 0.8


@pytest.mark.slow
@pytest.mark.parametrize("symbol", ["H", "C", "Cl", "Cu", "I", "Yb", "Au"])
def test_every_basis_has_the_core_or_a_potential_for_it(symbol):
    bases = accepted(lambda name: BasisSet(parse_basis(name))[symbol], {*gto.basis.ALIAS, *_exchange_names()})
    assert len(bases) > 40
    for name, basis in bases.items():
        if not basis.ecp:
            atom = gto.M(atom=symbol, basis={symbol: [s for s in basis.shells if s[0] == 0]}, spin=None, verbose=0)
            inverse = np.linalg.pinv(atom.intor("int1e_ovlp"), 1e-10, hermitian=True)
            level = np.linalg.eigvals(inverse @ atom.RHF().get_hcore()).real.min()
            assert level < -0.44 * atomic_numbers[symbol] ** 2, name
