from dataclasses import replace

import numpy as np
import pytest

from qcassay.analysis.relaxation.descent import Relaxed, relax
from qcassay.analysis.relaxation.sifting import relaxed_study
from qcassay.api import run_study
from qcassay.core.errors import InputError
from qcassay.core.readers.study_file import read_study
from qcassay.core.structure import Structure
from qcassay.core.submission import checked_structures
from qcassay.methods import calculate, parse_method

GFN2 = parse_method("gfn2")


def test_water_relaxes_to_the_minimum_that_xtb_finds():
    water = Structure.checked("OHH", [(0, 0, 0), (0, 0.76, 0.6), (0, -0.78, 0.7)])
    end = relax(water, GFN2)
    (there,) = calculate(replace(water, coordinates_angstrom=end.coordinates_angstrom), [GFN2], {"gradient"})
    assert end.energy_hartree == pytest.approx(-5.070544, abs=2e-6)
    assert np.abs(there.gradient_hartree_per_angstrom).max() < 1e-3


def test_an_atom_is_its_own_minimum_and_a_failure_is_no_geometry():
    assert relax(Structure.checked(["Cl"], [(0, 0, 1)], -1), GFN2).coordinates_angstrom == ((0, 0, 1),)
    assert "no parameters for U" in relax(Structure.checked(["U", "O"], [(0, 0, 0), (0, 0, 2)]), GFN2).failure


def test_conformers_are_sorted_and_freed_of_twins_and_of_those_that_react():
    study = read_study(None, given={"smiles": "OCCO glycol", "conformers": 5})
    before = checked_structures(study)
    first, second, third, _, fifth = (each.xyz for each in before.values())
    fifth[-1] += 5
    geometries = [first, second, third, -second, fifth]
    energies = [-1, -1.002, -1.001, -1.002, -2]
    ends = {
        name: Relaxed(tuple(map(tuple, x.tolist())), e) for name, x, e in zip(before, geometries, energies, strict=True)
    }
    relaxed, notes = relaxed_study(study, before, ends)
    assert [each.name for each in relaxed.structures] == ["glycol#1", "glycol#2", "glycol#3"]
    assert np.array_equal([each.coordinates_angstrom for each in relaxed.structures], [second, third, first])
    assert [task.name for task in relaxed.tasks] == ["glycol#2", "glycol#3"]
    assert notes[0] == "glycol#5 is left out: its bonds changed as it relaxed (O4–H10 broke)."
    with pytest.raises(InputError, match="nothing is left to compare"):
        relaxed_study(study, before, dict.fromkeys(before, ends["glycol#1"]))


def test_reactions_from_smiles_have_the_energies_of_relaxed_species(served):
    reactions = ["C=C.[H][H]>>CC hydrogenation", "[NH4+]>>N.[H+] acid", "[NH3+]CC(=O)[O-]>>NCC(=O)O zwitterion"]
    with pytest.warns(UserWarning) as warned:
        run = run_study(smiles=reactions, methods="gfn1", reference="gfn2", data=served.data)
    assert any("[NH3+]CC(=O)[O-]#1 is left out: its bonds changed" in str(each.message) for each in warned)
    energies = {each.structure: each.energy_hartree for each in run.calculations if each.method == "gfn2"}
    assert run.ranking.tasks == 2
    assert (energies["[H][H]#1"], energies["N#1"]) == pytest.approx((-0.982686, -4.426244), abs=1e-5)


def test_a_faulty_study_is_not_relaxed(served):
    before = served.client.relaxations.latest()
    for given, cause in ({"methods": "gfn3"}, "unknown method"), ({"optimise": "hf"}, "needs a basis"):
        with pytest.raises(InputError, match=cause):
            served.client.relaxations.start(read_study(None, given={"smiles": "CCCC"} | given))
    assert served.client.relaxations.latest() == before
