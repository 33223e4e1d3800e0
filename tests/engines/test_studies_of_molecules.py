"""What a study needs of the methods on ordinary molecules."""

import pytest

from tests.service.studies import energies, hydrogen

WATER = {
    "name": "water",
    "symbols": list("OHH"),
    "coordinates_angstrom": [[0, 0, 0], [0, 0.76, 0.59], [0, -0.76, 0.59]],
}


def test_a_total_energy_is_failed_by_methods_on_another_zero(served):
    bent = WATER | {"name": "bent", "coordinates_angstrom": [[0, 0, 0], [0, 0.7, 0.66], [0, -0.7, 0.66]]}
    tasks = [
        {"name": "total", "terms": {"water": 1}, "reference_kcal_mol": -47700.0},
        {"name": "bend", "terms": {"bent": 1, "water": -1}, "reference_kcal_mol": 2.0},
    ]
    methods = ["pm7", "gfn2", "hf/grimme-vdzp", "hf/6-31g"]
    study = served.client.studies.submit(
        {"name": "zeros", "methods": methods, "structures": [WATER, bent], "tasks": tasks}
    )
    served.client.studies.wait(study.id)
    ranking = served.client.rankings.of_study(study.id)
    assert {each.method: each.failures for each in ranking.methods} == dict(zip(methods, [1, 1, 1, 0], strict=True))
    assert "pm7 fails each task whose atoms do not balance (1 here)" in str(dict(ranking))


def test_ghosts_and_fragments_survive_the_store_and_an_export(serve, tmp_path):
    pair = {"name": "pair", "symbols": ["Li", "F"], "coordinates_angstrom": [[0, 0, 0], [0, 0, 2.5]]}
    stated = pair | {"fragments": [{"atoms": [0], "charge": 1}, {"atoms": [1], "charge": -1}]}
    parts = [
        {"name": name, "symbols": symbols, "coordinates_angstrom": pair["coordinates_angstrom"], "charge": charge}
        for name, symbols, charge in (("Li+", ["Li", "@F"], 1), ("F-", ["@Li", "F"], -1))
    ]
    alone = [
        part | {"name": f"{part['name']} alone", "symbols": [part["name"][:-1]], "coordinates_angstrom": [[0, 0, 0]]}
        for part in parts
    ]
    source, target = serve(workers=1).client, serve().client
    study = source.studies.submit(
        {"name": "cp", "methods": ["hf/6-31g", "hf/6-31g+cp"], "structures": [stated, *parts, *alone, hydrogen(0.74)]}
    )
    source.studies.wait(study.id)
    source.studies.export(study.id, tmp_path / "study.gz")
    copy = target.studies.import_(tmp_path / "study.gz")
    found = energies(target, copy.id)
    assert found == energies(source, study.id)
    assert target.studies.structure(copy.id, "pair").fragments[1].charge == -1
    correction = sum(found[f"{ion} alone", "hf/6-31g"] - found[ion, "hf/6-31g"] for ion in ("Li+", "F-"))
    assert found["pair", "hf/6-31g+cp"] - found["pair", "hf/6-31g"] == pytest.approx(correction, abs=1e-8)
    assert correction > 1e-3
