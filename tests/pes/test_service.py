import io
import time

import numpy as np
import pytest

from qcassay.analysis import pes
from qcassay.analysis.pes.vibrations import harmonic_analysis
from qcassay.analysis.pip import load
from qcassay.core.errors import InputError, NotFoundError
from qcassay.core.structure import Structure

HF = Structure.checked("HF", [[0, 0, 0], [0, 0, 1.0]])


@pytest.fixture(scope="module")
def stored(served, ammonia, saved):
    return served.client.surfaces.upload(saved(ammonia)).id


def test_the_routes_give_what_python_gives(served, stored, ammonia):
    api, molecule = served.client.pes, pes.place(ammonia)
    assert served.http.post(f"/v1/surfaces/{stored}/minimize").json()["energy_hartree"] == pytest.approx(
        pes.minimize(molecule).energy_hartree
    )
    saddle = api.saddle(stored, isotopes={"H": "D"})
    assert saddle["barriers_cm1"] == pytest.approx(pes.find_saddle(molecule).barriers_cm1)
    top = {key: saddle[key] for key in ("symbols", "coordinates_angstrom")}
    assert api.frequencies(stored, structure=top)["frequencies_cm1"][0] < saddle["frequencies_cm1"][0] < 0
    for result in api.irc(stored), api.scan(stored, atoms=[1, 2]), api.levels(stored, atoms=[1, 2]):
        assert result["figures"][0]["spec"]["marks"]
    assert api.export(stored) == pes.c_source(ammonia)


def test_long_work_is_done_as_jobs_that_give_what_python_gives(served, water, saved):
    api, molecule, stored = served.client.pes, pes.place(water), served.client.surfaces.upload(saved(water)).id
    brief = {"picoseconds": 0.2, "trajectories": 2}
    measured = {"wavenumbers_cm1": [1595, 3756], "absorbances": [1, 0.6]}
    run, curve = api.md(stored, **brief), api.dynamic_spectrum(stored, measured=measured, **brief)
    walk = api.dmc(stored, walkers=64, steps=500)

    at_once = api.spectrum(stored, measured=measured)
    assert at_once["intensities_km_mol"] == pytest.approx(pes.spectrum(molecule).intensities_km_mol)
    assert "Measured" in str(at_once["figures"])
    assert api.trajectories.wait(run.id).result == pytest.approx(
        vars(pes.molecular_dynamics(molecule, pes.MdOptions(**brief))), rel=1e-4
    )
    assert api.trajectories.download(run.id).count(b"time_ps=0.200000") == 2
    assert api.spectra.wait(curve.id).result["dynamics"]["steps"] == 800
    assert b"dynamics_km_mol_per_cm1" in api.spectra.download(curve.id)
    assert api.ground_states.wait(walk.id).result["zero_point_energy_cm1"] == pytest.approx(
        sum(at_once["harmonic_cm1"]) / 2, rel=0.03
    )
    with pytest.raises(InputError, match="longer time between frames"):
        api.md(stored, picoseconds=10_000, frame_fs=1)


def test_a_request_that_cannot_be_met_is_refused(served, stored):
    with pytest.raises(InputError, match="another molecule"):
        served.client.pes.holes(stored, structure=HF)
    with pytest.raises(NotFoundError):
        served.client.pes.minimize("ab")


def test_the_workers_compute_a_scans_reference(served, stored, ammonia, saved, cli_json):
    options = {"atoms": [1, 2], "start": 0.95, "stop": 1.1, "points": 12}
    scan = served.client.pes.scan(stored, reference="GFN2", **options)
    assert scan["reference"]["energies_cm1"] == pytest.approx(scan["energies_cm1"], abs=3)
    words = "--atoms", "1,2", "--start", 0.95, "--stop", 1.1, "--points", 12, "--reference", "gfn2"
    same = cli_json("pes", "scan", saved(ammonia), *words, "--data", served.data)
    assert same["reference"]["energies_hartree"] == scan["reference"]["energies_hartree"]


def test_a_surface_is_ranked_beside_other_methods(served, stored, ammonia):
    frames = ammonia.domain.frames_angstrom[::30, ::-1]
    study = {
        "name": "conformers",
        "methods": [f"pip:{stored}", "gfn1"],
        "reference": "gfn2",
        "structures": [
            {"name": f"{n}", "symbols": list("HHHN"), "coordinates_angstrom": x} for n, x in enumerate(frames)
        ],
        "tasks": [{"name": f"gap {n}", "terms": {f"{n}": 1, "0": -1}} for n in range(1, len(frames))],
    }
    status = served.client.studies.wait(served.client.studies.submit(study).id)
    ranked = {each["method"]: each for each in served.http.get(f"/v1/studies/{status.id}/ranking").json()["methods"]}
    assert ranked[f"pip:{stored}"]["mae"] < 0.02 < ranked["gfn1"]["mae"]


def test_a_hole_search_is_a_job(served, holed_surface, saved):
    searches = served.client.pes.hole_searches
    job = served.client.pes.holes(served.client.surfaces.upload(saved(holed_surface)).id, trajectories=0, walkers=0)
    holes = searches.wait(job.id).result["holes"]
    assert searches.download(job.id).count(b"Properties") == len(holes) > 0


def test_a_loop_reaches_its_target_and_is_not_run_twice(served, gfn2):
    loops = served.client.loops
    loop = loops.wait(loops.start(HF, "gfn2", target_cm1=50).id)
    assert loop.result["rounds"][-1]["ended"] == "target"
    molecule = pes.place(load(io.BytesIO(loops.download(loop.id))))
    own = harmonic_analysis(gfn2(molecule.symbols), molecule.xyz, molecule.masses_amu)
    assert pes.minimize(molecule).frequencies_cm1 == pytest.approx(own.frequencies_cm1, abs=2)
    assert loops.start(HF, "GFN2", target_cm1=50).id == loop.id
    assert served.store.artifacts.latest("learning_round") == []


def test_a_loop_keeps_each_surface_and_goes_on_under_another_budget(served):
    loops, options = served.client.loops, {"target_cm1": 1e-6, "seed": 3}
    first = loops.wait(loops.start(HF, "gfn1", budget=30, **options).id).result
    running = []
    second = loops.wait(loops.start(HF, "gfn1", budget=50, **options).id, running.append).result
    assert [each["ended"] for each in first["rounds"] + second["rounds"]] == ["budget", None, "budget"]
    assert (second["studies"][:-1], second["labelled"]) == (first["studies"], 50)
    assert running[0].state == "running"
    assert load(io.BytesIO(loops.download_latest(running[0]))).report.prior == "gfn2"


def test_a_loop_whose_study_is_cancelled_fails_and_can_start_again(serve):
    client = serve(workers=0).client
    loop = client.loops.start(HF, "gfn2")
    client.studies.cancel(loop.result["studies"][0])
    with pytest.raises(InputError, match="cancelled"):
        client.loops.wait(loop.id)
    again = client.loops.start(HF, "gfn2")
    assert again.id != loop.id
    client.loops.delete(again.id)
    assert client.studies.status(again.result["studies"][0]).state == "cancelled"


def test_a_loop_that_cannot_work_is_refused_at_once(served):
    with pytest.raises(InputError, match="no parameters for U"):
        served.client.loops.start(Structure.checked(["U", "O"], HF.xyz * 2), "am1")


@pytest.mark.slow
def test_an_interrupted_loop_goes_on_and_labels_nothing_twice(tmp_path, cli_json):
    from qcassay.api.service import connected

    (file := tmp_path / "hf.xyz").write_text("2\n\nH 0 0 0\nF 0 0 1\n")
    with connected(tmp_path / "data", None, workers=1) as client:
        first = client.loops.start(HF, "gfn2")
        while not (state := client.loops.get(first.id).result)["rounds"]:
            time.sleep(0.1)
    words = "-m", "gfn2", "-o", tmp_path / "hf.pip", "--data", tmp_path / "data", "--workers", 1
    done = cli_json("pes", "learn", file, *words)
    assert (done["id"], done["ended"]) == (first.id, "target")
    assert done["studies"][: len(state["studies"])] == state["studies"]
    assert len(done["studies"]) == len(done["rounds"]) + 1
    assert np.isfinite(load(tmp_path / "hf.pip").energy(HF.xyz))
