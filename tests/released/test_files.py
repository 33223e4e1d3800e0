"""A study export, a surface and a pair potential that the release wrote."""

import numpy as np
import pytest

from qcassay.analysis import pip
from qcassay.analysis.pairs.potential import load_pair_potential
from tests.released.stored import FILES, IDS, SAID, calculations, cut_to


def test_a_surface_gives_the_same_energies_and_gradients():
    said = SAID["surface"]
    energies, gradients = pip.load(FILES / "water.pip").energy_and_gradient(np.array(said["frames"]))
    assert energies == pytest.approx(said["energies"], abs=1e-10)
    assert gradients == pytest.approx(np.array(said["gradients"]), abs=1e-9)


@pytest.mark.parametrize(("distance", "energy", "slope"), SAID["pair_potential"])
def test_a_pair_potential_gives_the_same_curve(distance, energy, slope):
    potential = load_pair_potential(FILES / "am1.json")
    found, gradient = potential.energy_and_gradient(["H", "H"], np.array([[0, 0, 0], [0, 0, distance]]))
    assert (found, gradient[1][2]) == pytest.approx((energy, slope), abs=1e-12)


def test_an_export_is_imported_whole_and_its_calculations_are_reused(serve):
    client, said = serve().client, SAID["calculations"][IDS["finished"]]
    receipt = client.studies.import_(FILES / "study.jsonl.gz")
    status = client.studies.status(receipt.id)
    assert (status.state, status.structures, status.tasks, status.gradients) == ("finished", 16, 10, True)
    assert cut_to(calculations(client, receipt.id), said) == said
    assert client.studies.import_(FILES / "study.jsonl.gz").reused == receipt.calculations
