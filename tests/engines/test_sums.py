"""Methods that are sums of calculations."""

import numpy as np
import pytest

from qcassay.core.calculation import Calculation
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.methods import calculate, parse_method
from qcassay.methods.method import sharing_work
from qcassay.methods.sums import add_up
from tests.service.studies import energies, hydrogen, offer, scan

H2 = Structure(("H", "H"), ((0.0, 0.0, 0.0), (0.0, 0.0, 0.7414)))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("MP2/aug-cc-pV[T,Q]Z", "mp2/aug-cc-pv[tq]z"),
        ("ccsd/ccpv[dt]z", "ccsd/cc-pv[dt]z"),
        ("hf/def2-[tq]zvpp", "hf/def2-[tq]zvpp"),
        ("psi4:CCSD(T)/CBS+exact", "psi4:ccsd(t)/cbs+exact"),
        ("gfn2+shift:+0.50+pp:1F", "gfn2+pp:1f+shift:0.5"),
    ],
)
def test_spellings(typed, name):
    assert parse_method(typed).name == name == parse_method(name).name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("mp2/cc-pv[dq]z", "in a row"),
        ("b3lyp/cc-pv[tq]z", "one large basis"),
        ("gfn2/cbs", "own basis"),
        ("gfn2+shift:much", "needs a number"),
        ("gfn2+shift:nan", "needs a number"),
        ("gfn2+shift:1+shift:2", "twice"),
        ("gfn2+fast", r"does not take \+fast"),
    ],
)
def test_refusals(name, cause):
    with pytest.raises(InputError, match=cause):
        parse_method(name)


@pytest.mark.parametrize(("name", "bases"), [("ccsd(t)/cbs", 2), ("ccsd(t)/cbs-dz", 3)])
def test_an_error_that_falls_as_the_cube_is_removed_exactly(name, bases):
    method = parse_method(name)

    def energy(name):
        cardinal = {"d": 2, "t": 3, "q": 4}[name.basis[-2]]
        correlation = {"hf": 0, "mp2": -0.3 + 0.5 / cardinal**3, "ccsd(t)": -0.32 + 0.5 / cardinal**3}[name.level]
        return (-76.0 if cardinal == 4 else -75.9) + correlation

    parts = {(H2, each.name): Calculation(each.name, 0, 1, energy(each.parts_of_name), 1.0) for each in method.models}
    total = add_up(method, H2, parts)
    assert total.energy_hartree == pytest.approx(-76.32, abs=1e-12)
    assert total.cpu_seconds == bases, "one chain in each basis"

    parts[H2, "mp2/aug-cc-pvqz"] = Calculation("mp2/aug-cc-pvqz", 0, 3, -76.0, 1.0)
    assert "different multiplicities" in add_up(method, H2, parts).failure
    parts[H2, "mp2/aug-cc-pvqz"] = Calculation.failed("mp2/aug-cc-pvqz", H2, "no luck")
    assert add_up(method, H2, parts).energy_hartree is None


def test_the_limit_of_h2_is_nearer_the_exact_energy_than_either_basis():
    exact = -1.1744759
    limit, large = calculate(H2, [parse_method("ccsd/cc-pv[tq]z"), parse_method("ccsd/cc-pvqz")])
    assert abs(limit.energy_hartree - exact) < 2.5e-4 < 6e-4 < abs(large.energy_hartree - exact)


def test_a_sum_has_the_gradient_of_its_energy():
    method, step = parse_method("mp2/cc-pv[dt]z"), 1e-3
    stretched = [Structure(H2.symbols, ((0.0, 0.0, 0.0), (0.0, 0.0, 0.9 + each))) for each in (-step, 0, step)]
    down, middle, up = (calculate(each, [method], ["gradient"])[0] for each in stretched)
    slope = (up.energy_hartree - down.energy_hartree) / (2 * step)
    assert middle.gradient_hartree_per_angstrom[1][2] == pytest.approx(slope, abs=1e-5)


def test_methods_that_need_the_same_work_go_together():
    names = ["hf/cc-pvdz", "gfn2", "psi4:hf/cc-pvdz", "ccsd/cc-pvtz", "gfn2+shift:1", "mp2/cc-pv[dt]z", "gfn2-0k"]
    assert sharing_work([parse_method(name) for name in names]) == [[0, 3, 5], [1, 4], [2], [6]]


def test_parts_are_shared_with_other_studies_both_ways(serve):
    client = serve(workers=1).client

    def finished(*methods):
        receipt = client.studies.submit(scan(2, methods))
        assert client.studies.wait(receipt.id).counts.done == 2 * len(methods)
        return receipt, {(each.structure, each.method): each for each in client.studies.calculations(receipt.id)}

    _, first = finished("mp2/cc-pvdz")
    _, limit = finished("mp2/cc-pv[dt]z")
    receipt, parts = finished("hf/cc-pvdz", "hf/cc-pvtz", "mp2/cc-pvtz")
    assert receipt.reused == 6
    name = "H2-0.75"
    # To the last bit, which no second calculation would repeat.
    assert limit[name, "mp2/cc-pv[dt]z"].cpu_seconds == (
        first[name, "mp2/cc-pvdz"].cpu_seconds + parts[name, "mp2/cc-pvtz"].cpu_seconds
    )


def test_a_shift_moves_tasks_and_not_structures(serve):
    running = serve(workers=1)
    tasks = [{"name": "stretch", "terms": {"H2-1": 1, "H2-0.75": -1}, "reference_kcal_mol": 10.0}]
    study = scan(methods=["gfn2", "gfn2+shift:-2.5"], tasks=tasks) | {"structures": [hydrogen(0.75), hydrogen(1)]}
    running.client.studies.wait(study_id := running.client.studies.submit(study).id)
    found = energies(running.client, study_id)
    assert found["H2-1", "gfn2"] == found["H2-1", "gfn2+shift:-2.5"]
    assert np.diff(running.store.studies.results(study_id).task_energies_kcal_mol()[0]) == pytest.approx([-2.5])


def test_a_study_asks_for_dipoles_only_of_the_methods_that_have_them(serve):
    client = serve().client
    client.studies.submit(scan(1, ["gfn2", "gfn-ff"], dipoles=True))
    works = [client.queue.claim(offer(categories=[engine])).work for engine in ("tblite", "gfn-ff")]
    assert works[0].properties == ["dipole"]
    assert works[0].keys["gfn2"] != parse_method("gfn2").key()
    assert works[1].keys["gfn-ff"] == parse_method("gfn-ff").key()
