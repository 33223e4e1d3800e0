"""Δ-learning: GFN1 stands for the costly method, and GFN2 for the base."""

import io
from dataclasses import replace

import numpy as np
import pytest
from ase.build import molecule

from qcassay.analysis import pes
from qcassay.analysis.pip import FitOptions, fit, load
from qcassay.analysis.potential.method import MethodPotential
from qcassay.core.errors import ConflictError, InputError
from qcassay.core.readers.training import write_training_data
from qcassay.core.structure import Structure

METHANOL = molecule("CH3OH")


@pytest.fixture(scope="module")
def energies(shaken):
    return replace(shaken(METHANOL, 200, 0.05), gradients_hartree_per_angstrom=None)


@pytest.fixture(scope="module")
def unseen(shaken):
    return shaken(METHANOL, 50, 0.05, seed=1)


@pytest.fixture(scope="module")
def base_file(labelled, tmp_path_factory):
    path = tmp_path_factory.mktemp("base") / "gfn2.pip"
    fit(labelled("CH3OH", 200), FitOptions(terms=600, prior="none")).save(path)
    return path


@pytest.fixture(scope="module")
def on_method(energies):
    return fit(energies, FitOptions(base="GFN2"))


def reopened(surface):
    surface.save(packed := io.BytesIO())
    return load(io.BytesIO(packed.getvalue()))


@pytest.mark.parametrize("kind", ["method", "surface"])
def test_200_energies_correct_a_base_better_than_they_make_a_surface(kind, on_method, base_file, energies, unseen):
    surface = reopened(on_method if kind == "method" else fit(energies, FitOptions(base=str(base_file))))
    alone, corrected = fit(energies, FitOptions(prior="none")).errors(unseen), surface.errors(unseen)
    assert surface.base == ("gfn2" if kind == "method" else None)
    assert corrected.energy_rmse_cm1 < alone.energy_rmse_cm1 / 2
    assert corrected.force_rmse_mev_per_angstrom < alone.force_rmse_mev_per_angstrom / 2
    assert surface.errors(energies).energy_rmse_cm1 == pytest.approx(surface.report.training.energy_rmse_cm1, rel=1e-3)


def test_a_correction_stays_small_far_from_its_data(on_method, by_gfn1):
    frames = np.repeat(METHANOL.positions[None], 3, axis=0)
    frames[:, 3] += np.outer([0.3, 0.5, 0.7], METHANOL.positions[3] - METHANOL.positions[1])
    assert on_method.errors(by_gfn1(METHANOL, frames)).energy_rmse_cm1 < 2500


def test_a_corrected_method_has_the_frequencies_of_the_costly_one(on_method):
    costly = pes.minimize(pes.place(MethodPotential("gfn1", Structure.checked(METHANOL.symbols, METHANOL.positions))))
    found = pes.minimize(pes.place(on_method))
    assert costly.outside_angstrom == 0
    assert np.abs(found.frequencies_cm1 - costly.frequencies_cm1).mean() < 20
    with pytest.raises(InputError, match="correction to gfn2"):
        pes.c_source(on_method)


def test_a_base_that_cannot_serve(water_data, base_file):
    for base, cause in ("nothing.pip", "neither"), (str(base_file), "atoms are"), ("pip:ab", "stored file"):
        with pytest.raises(InputError, match=cause):
            fit(water_data, FitOptions(base=base))


def test_a_server_takes_a_stored_surface_as_a_base_and_never_a_path(served, base_file, energies, on_method, tmp_path):
    surfaces = served.client.surfaces
    write_training_data(energies, data := tmp_path / "data.npz")
    with pytest.raises(InputError):
        surfaces.fit(data, base=str(base_file))
    job = surfaces.wait(surfaces.fit(data, base=f"pip:{surfaces.upload(base_file).id}").id)
    assert job.result["terms"] > 600
    on_method.save(tmp_path / "sum.pip")
    with pytest.raises(ConflictError, match="runs no method itself"):
        served.client.pes.minimize(surfaces.upload(tmp_path / "sum.pip").id)
