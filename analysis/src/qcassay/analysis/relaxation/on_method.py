"""Minima and saddle points of a method, where each gradient is a calculation."""

from dataclasses import replace

from qcassay.analysis import pes
from qcassay.analysis.pes.masses import Isotopes
from qcassay.analysis.pes.saddles import Saddle
from qcassay.analysis.pes.stationary import Stationary
from qcassay.analysis.potential.method import MethodPotential
from qcassay.analysis.relaxation.descent import descend
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.structure import Structure
from qcassay.methods import Method, calculate


def place_on(method: Method, structure: Structure, isotopes: Isotopes) -> pes.Molecule:
    """With no stated multiplicity, the molecule stays in the spin state that is lowest here."""
    if len(structure.symbols) < 2:
        raise InputError("a lone atom has no geometry and no vibrations")
    method.check(structure)
    (start,) = calculate(structure, [method])
    if start.failure:
        raise CalculationError(f"{method.name} gave no energy: {start.failure}")
    structure = replace(structure, multiplicity=start.multiplicity)
    return pes.place(MethodPotential(method.name, structure), structure, isotopes)


def minimize(molecule: pes.Molecule) -> Stationary:
    """On a method, geomeTRIC does most of the way, since each of Newton's steps needs a Hessian."""
    if isinstance(molecule.potential, MethodPotential):
        molecule = molecule.at(descend(molecule.symbols, molecule.xyz, molecule.energy_and_gradient)[0])
    return pes.minimize(molecule)


def find_saddles(molecule: pes.Molecule, mode: int | None, product: Structure | None) -> list[Saddle]:
    """A method has no training range to end a climb that leads nowhere, so it does not try every soft mode."""
    on_method = isinstance(molecule.potential, MethodPotential)
    if on_method and mode is None and product is None and pes.frequencies(molecule).frequencies_cm1[0] >= 0:
        raise InputError(
            "no mode is imaginary here; with a method, start near the saddle point, or give a product or a mode"
        )
    return pes.find_saddles(molecule, mode, product)
