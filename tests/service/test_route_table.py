"""Every route with every role, as the owner of what it names and as another user, in public and in private.

A new route needs a row in `ROUTES`, and a new collection one in `COLLECTIONS`.
"""

import itertools
import re
from typing import NamedTuple

import pytest

from qcassay.analysis.service.pes import JOBS
from tests.conftest import running_service
from tests.released.stored import IDS, live_database
from tests.service.studies import scan

GRANTS = {
    "read": {"read"},
    "submit": {"read", "submit"},
    "work": {"work"},
    "admin": {"read", "submit", "work", "admin"},
    "sign-in": {"sign-in"},
}


class Rule(NamedTuple):
    """A route that `changes` what it names is its owner's alone. One that is `quick` runs in the server's process."""

    role: str
    changes: bool = False
    quick: bool = False
    request: dict = {}  # noqa: RUF012


def reads(**request):
    return Rule("read", request=request)


def makes(**request):
    return Rule("submit", request=request)


def changes(quick=True, **request):
    return Rule("submit", changes=True, quick=quick, request=request)


LOOKS, ADMIN, WORKS = (Rule(role, quick=True) for role in ("read", "admin", "work"))
SCAN = {"atoms": [1, 2]}
NAMED = {"name": "H2-0.75"}
COLUMN = {"reference": "reference"}

# The id of one thing in each. Those that the release did not write are made by the fixture.
COLLECTIONS = {
    "surfaces": IDS["surface"],
    "tables": IDS["table"],
    "pair-potentials": IDS["pair_fit"],
    "hole-searches": "0123456789abcdef",
    "trajectories": "a123456789abcdef",
    "spectra": "b123456789abcdef",
    "ground-states": "c123456789abcdef",
    "loops": IDS["finished_loop"],
    "plans": IDS["plan"],
    "quotes": IDS["quote"],
    "races": None,
    "relaxations": None,
    "relaxed-studies": "3123456789abcdef",
}
ROUTES = {
    **{f"GET /v1/{name}": LOOKS for name in COLLECTIONS},
    **{f"GET /v1/{name}/{{}}": LOOKS for name in COLLECTIONS},
    **{f"GET /v1/{name}/{{}}/file": reads() for name in COLLECTIONS.keys() - {"loops", "races", "relaxations"}},
    **{f"PATCH /v1/{name}/{{}}": changes(json={"private": True}) for name in COLLECTIONS},
    **{f"DELETE /v1/{name}/{{}}": changes() for name in COLLECTIONS},
    **{f"POST /v1/{name}/{{}}/cancel": changes() for name in ("loops", "plans", "quotes", "races", "relaxations")},
    "GET /v1/sets": reads(),
    "POST /v1/structures/draft": reads(),
    "POST /v1/spectra/draft": reads(),
    "GET /v1/studies": LOOKS,
    "POST /v1/studies": makes(),
    "POST /v1/studies/draft": makes(),
    "POST /v1/studies/import": Rule("admin"),
    "GET /v1/studies/{}": LOOKS,
    "PATCH /v1/studies/{}": changes(json={"priority": 1}),
    "DELETE /v1/studies/{}": changes(quick=False),
    "POST /v1/studies/{}/cancel": changes(),
    "POST /v1/studies/{}/retry": changes(quick=False),
    "GET /v1/studies/{}/export": reads(),
    "GET /v1/studies/{}/calculations": reads(),
    "GET /v1/studies/{}/flags": reads(),
    "GET /v1/studies/{}/structure": reads(params=NAMED),
    "GET /v1/studies/{}/ranking": reads(),
    "GET /v1/studies/{}/ranking.csv": reads(),
    "GET /v1/studies/{}/report": reads(),
    "GET /v1/studies/{}/training-data": reads(params={"method": "gfn2"}),
    "GET /v1/studies/{}/figures/answer": reads(),
    "GET /v1/studies/{}/figures/errors": reads(),
    "GET /v1/studies/{}/figures/tasks/{}": reads(),
    "GET /v1/studies/{}/figures/calculations": reads(),
    "GET /v1/studies/{}/figures/structures": reads(),
    "GET /v1/studies/{}/figures/structure": reads(params=NAMED),
    "GET /v1/studies/{}/pair-potentials": reads(),
    "POST /v1/studies/{}/pair-potentials": changes(quick=False, json={"method": "gfn2"}),
    "POST /v1/studies/{}/plans": makes(json=scan(), params={"budget_cpu_seconds": 1}),
    "POST /v1/tables": makes(),
    "GET /v1/tables/{}/outline": reads(),
    "PUT /v1/tables/{}/options": changes(json=COLUMN),
    "GET /v1/tables/{}/ranking": reads(params=COLUMN),
    "GET /v1/tables/{}/ranking.csv": reads(params=COLUMN),
    "GET /v1/tables/{}/report": reads(params=COLUMN),
    "GET /v1/tables/{}/figures/answer": reads(params=COLUMN),
    "GET /v1/tables/{}/figures/errors": reads(params=COLUMN),
    "POST /v1/pair-potentials": makes(),
    "GET /v1/pair-potentials/{}/figures": reads(),
    "GET /v1/pair-potentials/{}/figures/summary": reads(),
    "POST /v1/surfaces": makes(),
    "POST /v1/surfaces/from-study": makes(),
    "POST /v1/surfaces/import": makes(),
    "GET /v1/surfaces/{}/sample": reads(),
    "GET /v1/surfaces/{}/export": reads(),
    "GET /v1/surfaces/{}/figures": reads(),
    "GET /v1/surfaces/{}/figures/minimum": reads(),
    "POST /v1/surfaces/{}/figures/scan": reads(json=SCAN),
    "POST /v1/surfaces/{}/figures/spectrum": reads(json={}),
    "POST /v1/surfaces/{}/minimize": reads(),
    "POST /v1/surfaces/{}/saddle": reads(),
    "POST /v1/surfaces/{}/frequencies": reads(),
    "POST /v1/surfaces/{}/irc": reads(),
    "POST /v1/surfaces/{}/scan": reads(json=SCAN),
    "POST /v1/surfaces/{}/levels": reads(json=SCAN),
    "POST /v1/surfaces/{}/reference-scan": makes(json=SCAN | {"method": "gfn2"}),
    "POST /v1/surfaces/{}/holes": makes(),
    "POST /v1/surfaces/{}/spectrum": reads(),
    "POST /v1/surfaces/{}/dynamic-spectrum": makes(),
    "POST /v1/surfaces/{}/md": makes(),
    "POST /v1/surfaces/{}/dmc": makes(),
    "POST /v1/loops": makes(),
    "POST /v1/quotes": makes(),
    "POST /v1/races": makes(),
    "GET /v1/races/{}/ranking": reads(),
    "GET /v1/races/{}/report": reads(),
    "GET /v1/races/{}/figures/answer": reads(),
    "GET /v1/races/{}/figures/progress": reads(),
    "POST /v1/relaxations": makes(),
    "GET /v1/quotes/{}/estimate": reads(),
    "GET /v1/plans/{}/predictions": reads(),
    "GET /v1/jobs": LOOKS,
    "POST /v1/jobs/{}/cancel": changes(),
    "GET /v1/methods": LOOKS,
    "GET /v1/workers": LOOKS,
    "GET /metrics": LOOKS,
    "GET /v1/tokens": ADMIN,
    "POST /v1/tokens": ADMIN,
    "DELETE /v1/tokens/{}": ADMIN,
    "GET /v1/tokens/current": LOOKS,
    "POST /v1/sessions": Rule("sign-in", quick=True),
    "DELETE /v1/sessions/current": LOOKS,
    **{f"POST /v1/queue/{verb}": WORKS for verb in ("engines", "demand", "claim", "heartbeat", "finish")},
    "GET /v1/queue/pace": WORKS,
    "GET /v1/queue/files/{}": WORKS,
    "PUT /v1/queue/files/{}": WORKS,
}
OWNED = ("studies", "artifacts", "campaigns")


class Scene:
    """A store in which everything is Ada's. Its artifacts are unfinished, so that no route has much to compute."""

    def __init__(self, running):
        self.running, self.database = running, running.store.database
        tasks = [{"name": "bond", "terms": {"H2-0.75": 1}, "reference_kcal_mol": 0}]
        made = {
            "races": running.client.races.start(scan(1, tasks=tasks)).id,
            "relaxations": running.client.relaxations.start(scan(1, optimise="gfn2")).id,
        }
        running.store.artifacts.add("relaxed_study", "study", b"", artifact_id=COLLECTIONS["relaxed-studies"])
        self.database.campaigns.update_many({}, {"$set": {"settled": True}})
        for kind, (collection, _) in JOBS.items():
            running.store.artifacts.add(kind, collection, b"", artifact_id=COLLECTIONS[collection])
        self.database.artifacts.update_many({}, {"$set": {"state": "waiting"}, "$unset": {"result": ""}})
        self.ids = COLLECTIONS | made | {"studies": running.client.studies.submit(scan(2)).id, "jobs": IDS["surface"]}
        for name in OWNED:
            self.database[name].update_many({}, {"$set": {"owner": "ada"}})
        self.kept = {name: list(self.database[name].find()) for name in (*OWNED, "files.files", "files.chunks")}
        self.kept["structures"] = list(self.database.structures.find({"studies": self.ids["studies"]}))
        self.tokens = {}

    def reset(self):
        for name, documents in self.kept.items():
            self.database[name].delete_many({"_id": {"$in": [each["_id"] for each in documents]}})
            self.database[name].insert_many(documents)

    def make_private(self, private):
        for name in OWNED:
            self.database[name].update_many({}, {"$set": {"private": private}})
            self.kept[name] = [each | {"private": private} for each in self.kept[name]]

    def ask(self, route, role, user):
        method, path = route.split()
        if (role, user) not in self.tokens or role == "sign-in":
            self.tokens[role, user] = self.running.store.tokens.create("test", [role], user=user).token
        headers = {"Authorization": f"Bearer {self.tokens[role, user]}"}
        path = path.format(self.named_by(route) or "00000000", 0)
        return self.running.http.request(method, path, headers=headers, **ROUTES[route].request)

    def named_by(self, route):
        return self.ids.get(route.split("/")[2]) if "{}" in route else None


@pytest.fixture(scope="module")
def scene(mongod, tmp_path_factory):
    with running_service(mongod, tmp_path_factory.mktemp("data"), workers=0, uri=live_database(mongod)) as running:
        yield Scene(running)


def test_the_table_has_every_route_as_the_server_declares_it(scene):
    declared = {
        f"{method.upper()} {re.sub('{.*?}', '{}', path)}": (operation.get("x-role"), "x-quick" in operation)
        for path, methods in scene.running.http.get("/openapi.json").json()["paths"].items()
        for method, operation in methods.items()
    }
    assert declared.pop("GET /healthz") == (None, False)
    assert declared == {route: (rule.role, rule.quick) for route, rule in ROUTES.items()}


def refusal(scene, route, role, user, private):
    rule, is_stranger = ROUTES[route], user != "ada" and role != "admin"
    if rule.role not in GRANTS[role]:
        return 403
    if route == "GET /v1/queue/files/{}":
        return 404 if role == "admin" else 403
    if route == "DELETE /v1/tokens/{}":
        return 404
    if scene.named_by(route) and is_stranger:
        return 404 if private else 403 if rule.changes else None
    return None


@pytest.mark.parametrize("private", [False, True])
def test_each_route_admits_just_those_whom_it_should(scene, private):
    scene.make_private(private)
    wrong = []
    for route, role, user in itertools.product(ROUTES, GRANTS, ("ada", "bob")):
        if private and not (scene.named_by(route) and ROUTES[route].role in GRANTS[role]):
            continue
        response = scene.ask(route, role, user)
        refused = response.status_code if response.status_code in (401, 403, 404) or response.is_server_error else None
        if refused != refusal(scene, route, role, user, private):
            wrong.append(f"{route} as {user} with {role}: {response.status_code} {response.text[:80]}")
        if ROUTES[route].changes and response.is_success:
            scene.reset()
    assert wrong == []


def test_no_list_shows_what_is_private_to_another(scene):
    scene.make_private(True)
    for name, thing in scene.ids.items():
        assert thing in scene.ask(f"GET /v1/{name}", "read", "ada").text
        assert scene.ask(f"GET /v1/{name}", "read", "bob").json() == []
    assert IDS["half_done"] in scene.ask("GET /v1/workers", "read", "ada").text
    for route in ("GET /v1/workers", "GET /metrics"):
        shown = scene.ask(route, "read", "bob").text
        assert not any(study["_id"] in shown for study in scene.kept["studies"])
