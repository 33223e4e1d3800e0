import json

import pytest

from qcassay.core.errors import InputError, NotFoundError
from tests.conftest import running_service
from tests.service.studies import drain, hydrogen, scan


@pytest.fixture(scope="module")
def idle(mongod, tmp_path_factory):
    with running_service(mongod, tmp_path_factory.mktemp("data"), workers=0) as running:
        yield running


def test_a_quote_runs_until_its_pilot_has_finished(idle):
    quotes, study = idle.client.quotes, scan(50)
    quote = quotes.start(study)
    assert (quote.state, quotes.start(study).id, [each.id for each in quotes.latest()]) == (
        "running",
        quote.id,
        [quote.id],
    )
    assert json.loads(quotes.download(quote.id)) == [[[["H", "H"], 0, None], 50]]
    assert drain(idle.store.queue) == 5
    assert quotes.estimate(quote.id)["cpu_seconds"] == pytest.approx(50 * 0.1)
    assert quotes.wait(quote.id).state == "finished"
    assert quotes.start(study).id == quote.id
    idle.client.studies.delete(quote.result["pilot_study"])
    again = quotes.start(study)
    assert again.id != quote.id
    quotes.delete(again.id)
    assert idle.client.studies.status(again.result["pilot_study"]).state == "cancelled"


def test_a_loop_whose_method_fails_says_why(idle):
    structure = {field: hydrogen(0.9)[field] for field in ("symbols", "coordinates_angstrom")}
    loop = idle.client.loops.start(structure, "gfn1")
    drain(idle.store.queue, energy=None)
    with pytest.raises(InputError, match=r"gfn1 labelled no geometry.*no luck"):
        idle.client.loops.wait(loop.id)
    with pytest.raises(NotFoundError, match="no quote"):
        idle.client.quotes.delete(loop.id)


def test_a_list_can_leave_out_the_studies_of_campaigns(idle, cli_json):
    quote, own = idle.client.quotes.start(scan(start=100)), idle.client.studies.submit(scan(start=200)).id
    listed = cli_json("studies", "list", "--data", idle.data)[:2]
    assert [(study["id"], study["campaign"]) for study in listed] == [
        (own, None),
        (quote.result["pilot_study"], quote.id),
    ]
    assert [study["id"] for study in cli_json("studies", "list", "--own", "--data", idle.data)] == [own]
    idle.client.quotes.delete(quote.id)
    idle.client.studies.cancel(own)


@pytest.mark.parametrize(("collection", "field"), [("loops", "rounds"), ("quotes", "pilot_study"), ("plans", "plan")])
def test_each_kind_has_a_schema_for_its_result(idle, collection, field):
    document = idle.http.get("/openapi.json").json()

    def resolved(schema):
        return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]

    response = document["paths"][f"/v1/{collection}/{{campaign_id}}"]["get"]["responses"]["200"]
    assert (
        field
        in resolved(resolved(response["content"]["application/json"]["schema"])["properties"]["result"])["properties"]
    )
