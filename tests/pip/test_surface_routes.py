import io

import numpy as np
import pytest

from qcassay.analysis.pip import load
from qcassay.core.errors import InputError, NotFoundError
from qcassay.core.readers.training import read_training_data, write_training_data


def test_a_fit_to_the_methane_example_gives_the_errors_of_msa(served, methane, tmp_path):
    write_training_data(methane, tmp_path / "methane.xyz")
    surfaces = served.client.surfaces
    job = surfaces.wait(surfaces.fit(tmp_path / "methane.xyz", symmetry="4 1", order=5, atom_order=[4, 3, 2, 1, 5]).id)
    assert job.result["terms"] == 208
    assert job.result["training"]["energy_rmse_cm1"] == pytest.approx(3.012, abs=5e-4)
    assert job.result["training"]["force_rmse_cm1_per_bohr"] / 219474.63 == pytest.approx(5.12e-5, abs=5e-8)
    assert load(io.BytesIO(surfaces.download(job.id))).errors(methane).energy_rmse_cm1 == pytest.approx(3.012, abs=5e-4)


def test_a_study_reaches_a_surface(served, water_data, tmp_path):
    structures = [
        {"symbols": water_data.symbols, "coordinates_angstrom": x} for x in water_data.coordinates_angstrom[:60]
    ]
    structures = [structure | {"multiplicity": 1} for structure in structures]
    study = served.client.studies.submit(
        {"name": "w", "methods": ["gfn2"], "structures": structures, "gradients": True}
    )
    served.client.studies.wait(study.id)
    surfaces = served.client.surfaces
    job = surfaces.wait(surfaces.fit_study(study.id, "GFN2").id)
    assert job.result["training"]["gradient_frames"] == 60
    assert load(io.BytesIO(surfaces.download(job.id))).errors(water_data.take(slice(60))).energy_mae_mev < 0.1

    (tmp_path / "study.xyz").write_bytes(surfaces.training_data(study.id, "gfn2"))
    exported = read_training_data(tmp_path / "study.xyz")
    np.testing.assert_allclose(exported.energies_hartree, water_data.energies_hartree[:60], atol=1e-6)
    with pytest.raises(InputError, match="no method 'pm7'"):
        surfaces.fit_study(study.id, "pm7")


def test_a_study_of_two_molecules_is_refused(served):
    structures = [{"symbols": [s, "H"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 0.9]], "name": s} for s in "HF"]
    study = served.client.studies.submit({"name": "two", "methods": ["gfn2"], "structures": structures})
    served.client.studies.wait(study.id)
    with pytest.raises(InputError, match="one molecule, but 'H' and 'F'"):
        served.client.surfaces.fit_study(study.id, "gfn2")


def test_an_uploaded_surface_is_listed_sampled_and_deleted(served, water, tmp_path):
    water.save(tmp_path / "water.pip")
    surfaces = served.client.surfaces
    job = surfaces.upload(tmp_path / "water.pip")
    assert (job.state, job.name, job.result["formula"]) == ("finished", "water.pip", "H2O")
    assert job.id in [listed.id for listed in surfaces.latest()]
    sample = surfaces.sample(job.id)
    assert sum(sample["histogram_counts"]) == 200
    points = sample["validation"]
    np.testing.assert_allclose(points["fitted_energies_cm1"], points["reference_energies_cm1"], atol=5)
    surfaces.delete(job.id)
    with pytest.raises(NotFoundError):
        surfaces.download(job.id)


@pytest.mark.parametrize(
    ("route", "fields", "cause"),
    [
        ("", {}, "line 1"),
        ("", {"order": "0"}, "order"),
        ("", {"oder": "3"}, "oder"),
        ("/import", {}, "cannot be read as a surface"),
    ],
)
def test_bad_uploads_queue_nothing(served, route, fields, cause):
    before = len(served.client.surfaces.latest())
    response = served.http.post(f"/v1/surfaces{route}", data=fields, files={"file": ("data.xyz", b"no frames")})
    assert response.status_code == 422
    assert cause in response.text
    assert len(served.client.surfaces.latest()) == before


def test_a_fit_that_cannot_be_done_fails_with_the_cause(served, water_file):
    with pytest.raises(InputError, match="wrong sign"):
        served.client.surfaces.wait(served.client.surfaces.fit(water_file, derivatives="gradients").id)
