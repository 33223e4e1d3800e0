"""Races on a real store, with a worker whose energies are a table's."""

from collections import Counter

import numpy as np
import pytest

from qcassay.analysis.selection import Comparison
from qcassay.analysis.selection.options import RaceOptions, RaceRules, RankingOptions
from qcassay.analysis.selection.race.replay import Replay
from qcassay.analysis.service import campaign_driver, races
from qcassay.core.calculation import Calculation
from qcassay.core.errors import InputError
from qcassay.core.queue import Outcome, Report
from qcassay.core.submission import Submission
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.store import Store
from tests.conftest import new_database
from tests.service.studies import hydrogen, offer

TASKS, REFERENCE = 150, "hf/sto-3g"
SECONDS = {"am1": 1.0, "pm7": 1.0, "gfn1": 1.0, "gfn2": 1.0, REFERENCE: 10.0}
SCALES = {"am1": 30, "pm7": 3, "gfn1": 0.9, "gfn2": 0.4, REFERENCE: 0}
ERRORS = {
    name: np.append(np.random.default_rng(seed).normal(0, scale, TASKS), 0)
    for seed, (name, scale) in enumerate(SCALES.items())
}


def study(**fields):
    """Each task is a structure less the last one."""
    structures = [hydrogen(round(0.75 + 0.001 * place, 3), name=str(place)) for place in range(TASKS + 1)]
    tasks = [{"name": f"task {place}", "terms": {str(place): 1, str(TASKS): -1}} for place in range(TASKS)]
    whole = {"name": "race", "methods": list(SCALES)[:-1], "reference": REFERENCE, "structures": structures}
    return Submission(**whole | {"tasks": tasks} | fields)


def work(store, failing=lambda method, place: False):
    """Returns the calculations that were asked for."""
    asked = []
    while claim := store.queue.claim(offer()):
        outcomes = []
        for item in claim.work.items:
            place = round((item.structure.coordinates_angstrom[1][2] - 0.75) * 1000)
            for method in item.methods:
                done = Calculation(
                    method, 0, 1, (ERRORS[method][place] + 20 * place) / KCAL_MOL_PER_HARTREE, SECONDS[method]
                )
                if failing(method, place):
                    done = Calculation.failed(method, item.structure, "no luck", SECONDS[method])
                outcomes.append(Outcome(item.structure_id, claim.work.keys[method], done))
                asked.append((method, place))
        store.queue.finish(Report(claim_id=claim.id, work_id=claim.work_id, outcomes=outcomes, seconds=0.1))
    return asked


def finish(store, race_id, rounds=100, **options):
    asked = []
    while store.campaigns.unsettled() and (rounds := rounds - 1) >= 0:
        asked += work(store, **options)
        campaign_driver.advance_all(store)
    return campaign_driver.typed_status(store.campaigns.get("race", race_id)), asked


@pytest.fixture
def store(mongod):
    """With no server, whose own steps would come between the test's."""
    with Store.connect(new_database(mongod)) as opened:
        yield opened


def test_a_race_is_its_replay_and_goes_on_where_it_was_stopped(store):
    race_id = races.start_race(store, study(), RaceOptions(seed=1)).id
    stopped, asked = finish(store, race_id, rounds=2)
    assert races.race_ranking(store, race_id)[0].race.state == stopped.state == "running"
    assert races.start_race(store, study(), RaceOptions(seed=1)).id == race_id
    status, rest = finish(store, race_id)

    race, table = (
        status.result.race,
        Comparison.of(np.zeros(TASKS), {name: ERRORS[name][:-1] for name in study().methods}),
    )
    replayed = Replay(table, RankingOptions(), RaceRules(race=True, seed=1)).run()
    assert (race.winner, race.tasks_run) == ("gfn2", replayed.tasks_run)
    assert len(set(asked + rest)) == len(asked + rest)
    assert Counter(method for method, place in asked + rest if place < TASKS) == race.tasks_run | {
        REFERENCE: race.tasks_run["gfn2"]
    }
    assert race.cost_share == pytest.approx(sum(SECONDS[method] for method, _ in asked + rest) / (14 * (TASKS + 1)))
    ranking = races.race_ranking(store, race_id)[0]
    for each in ranking.methods:
        assert (each.failures, ranking.cost_of_a_task(each)) == (0, pytest.approx(1 + 1 / ranking.tasks_run(each)))


def test_failures_are_misses_but_the_references_are_no_tasks(store):
    def failing(method, place):
        return method == "gfn2" or (method == REFERENCE and place % 3 == 1)

    race_id = races.start_race(store, study(), RaceOptions()).id
    assert finish(store, race_id, failing=failing)[0].result.race.winner == "gfn1"
    ranking = races.race_ranking(store, race_id)[0]
    assert ranking.dropped.keys() == {"no reference value"}
    assert "Failed on every task that they ran: gfn2." in ranking.notes


def test_a_reference_that_always_fails_ends_the_race(store):
    race_id = races.start_race(store, study(), RaceOptions()).id
    status, asked = finish(store, race_id, failing=lambda method, _: method == REFERENCE)
    assert "the reference failed on all 8 tasks" in status.failure
    assert len(asked) == 45


def test_a_budget_ends_a_race(store):
    race_id = races.start_race(store, study(budget_cpu_seconds=100), RaceOptions()).id
    race = finish(store, race_id)[0].result.race
    assert (race.state, race.cost) == ("spent", 98)


def test_what_cannot_be_raced_queues_nothing(store):
    for submission, options, cause in (
        (study(tasks=[]), {}, "needs tasks"),
        (study(), {"criterion": "screen"}, "whole groups"),
        (study(), {"methods": ["gfn-ff"]}, "does not rank"),
        (study(optimise="gfn2"), {}, "must be relaxed first"),
    ):
        with pytest.raises(InputError, match=cause):
            races.start_race(store, submission, RaceOptions(**options))
    assert store.studies.latest() == store.campaigns.latest("race") == []


def test_from_smiles_to_an_answer(served, cli, cli_json, tmp_path):
    (smiles := tmp_path / "m.smi").write_text("OCCO glycol\nCCCC butane\n")
    command = ("run", smiles, "--data", served.data, "--methods", "gfn-ff,gfn1", "--reference", "gfn2")
    raced = cli_json(*command, "--race", "--want", 0.2, "--epsilon", 5, "--report", tmp_path / "report.html")
    assert raced["race"]["winner"] == raced["want"]["method"] == raced["recommended"] is not None
    assert raced["race"]["winner"] in (tmp_path / "report.html").read_text()
    (listed,) = cli_json("races", "list", "--data", served.data)
    assert cli_json("races", "ranking", listed["id"], "--data", served.data) == raced
    assert cli_json(*command)["tasks"] == raced["race"]["tasks"]
    assert cli("races", "delete", listed["id"], "--data", served.data).exit_code == 0
    assert served.client.races.latest() == []
