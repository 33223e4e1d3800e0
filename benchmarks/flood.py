"""One user floods every heavy route of a server of our own, while another runs a small study on it."""

import itertools
import multiprocessing
import os
import random
import re
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.processes import serving
from benchmarks.report import Row, main
from benchmarks.throughput import geometries
from qcassay.client import Client

FLOOD_SECONDS = 60
CONNECTIONS = 42
LEASE_SECONDS = 8
TABLE = b"a,b,reference\n" + b"".join(b"%f,%f,%f\n" % (n + random.random(), n - 1, n) for n in range(20_000))


def _waters(count: int, seed: int) -> dict[str, Any]:
    """Each is compared with the first."""
    structures = [
        {"name": f"w{n}", "symbols": ["O", "H", "H"], "coordinates_angstrom": xyz, "multiplicity": 1}
        for n, xyz in enumerate(geometries(count, seed))
    ]
    tasks = [{"name": f"t{n}", "terms": {f"w{n}": 1, "w0": -1}} for n in range(1, count)]
    return {"name": "w", "methods": ["am1", "pm7"], "reference": "gfn2", "structures": structures, "tasks": tasks}


def _request(path: str, surface: bytes) -> dict[str, Any]:
    """A sound request, and where the route allows one that no cache has seen."""
    seed, last = random.randrange(10**6), path.rpartition("/")[2]
    scan = {"atoms": [2, 1, 3], "points": 721 - seed % 200, "relaxed": True}
    if re.search("ranking|report|answer|errors", last):
        return {"params": {"epsilon": 1 + seed / 1e6} | ({"reference": "reference"} if "tables" in path else {})}
    match last:
        case "scan" | "levels":
            return {"json": scan}
        case "reference-scan":
            return {"json": scan | {"method": "gfn2"}}
        case "studies" | "quotes" | "plans" | "races":
            return {"json": _waters(3000, seed), "params": {"budget_cpu_seconds": 1e4} if last == "plans" else {}}
        case "loops":
            water = {"symbols": ["O", "H", "H"], "coordinates_angstrom": geometries(1, seed)[0]}
            return {"json": {"structure": water, "method": "gfn2"}}
        case "tables" | "draft" | "import" | "surfaces":
            content = surface if last == "import" else TABLE
            return {"files": {"files" if last == "draft" else "file": ("upload.csv", content)}}
    return {"params": {"name": "w1", "method": "gfn2"}, "json": {"method": "am1"} if "pair" in last else None}


def _flood(url: str, token: str, ids: dict[str, str]) -> tuple[Counter[int], int, int]:
    """The statuses that came, the heavy routes that were answered with more than a 429, and how many there are."""
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        surface = http.get(f"/v1/surfaces/{ids['surfaces']}/file", timeout=60).content
        routes = [
            (method, re.sub("{.*?}", ids.get(path.split("/")[2], "0"), path.replace("{row}", "0")))
            for path, methods in http.get("/openapi.json", timeout=60).json()["paths"].items()
            for method, operation in methods.items()
            if operation.get("x-role") in ("read", "submit") and "x-quick" not in operation and method != "delete"
            # It would download them.
            if path != "/v1/sets"
        ]
        ends, statuses, answered = time.monotonic() + FLOOD_SECONDS, Counter[int](), set()
        turns = itertools.cycle(routes)

        def keep_asking(_: int) -> None:
            while time.monotonic() < ends:
                method, path = route = next(turns)
                request = http.build_request(method, path, **_request(path, surface), timeout=FLOOD_SECONDS)
                request.read()
                with suppress(httpx.TransportError):
                    while (status := http.send(request).status_code) == 429 and time.monotonic() < ends:
                        statuses[status] += 1
                    statuses[status] += 1
                    answered.update([route] if status != 429 else [])

        with ThreadPoolExecutor(CONNECTIONS) as threads:
            list(threads.map(keep_asking, range(CONNECTIONS)))
    return statuses, len(answered), len(routes)


def _status_seconds(client: Client, study_id: str) -> float:
    time.sleep(0.05)
    started = time.perf_counter()
    client.studies.status(study_id)
    return time.perf_counter() - started


def _spread(seconds: list[float]) -> str:
    median, p95 = 1000 * np.percentile(seconds, [50, 95])
    return f"{median:.0f} ms, and {p95:.0f} ms at p95 (load {os.getloadavg()[0]:.1f})"


def measure(data: Path | None) -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        (log := Path(scratch, "log")).open("wb") as errors,
        serving(Path(scratch, "data"), 2, f"--lease-seconds={LEASE_SECONDS}", stderr=errors) as (admin, _),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other_process,
    ):
        url, token = Path(scratch, "data", "url").read_text(), admin.tokens.create("ada", ["submit"]).token
        ada, bob = Client(url, token), Client(url, admin.tokens.create("bob", ["submit"]).token)
        study = ada.studies.wait(ada.studies.submit(_waters(500, 0) | {"gradients": True}).id).id
        surface = ada.surfaces.wait(ada.surfaces.fit_study(study, "gfn2").id).id
        table = ada.connection.request("POST", "/v1/tables", files={"file": ("t.csv", TABLE)}).json()["id"]
        calm = _spread([_status_seconds(bob, study) for _ in range(100)])

        flood = other_process.submit(_flood, url, token, {"studies": study, "surfaces": surface, "tables": table})
        time.sleep(FLOOD_SECONDS / 4)
        started, small = time.perf_counter(), bob.studies.submit(_waters(20, 1)).id
        latencies, took = [], None
        while not flood.done():
            latencies.append(_status_seconds(bob, small))
            if not took and bob.studies.status(small).state == "finished":
                took = time.perf_counter() - started
        statuses, answered, routes = flood.result()
        flooded = f"{answered} of {routes} heavy routes answered; statuses {dict(sorted(statuses.items()))}"
        yield Row(f"a flood from {CONNECTIONS} connections for {FLOOD_SECONDS} s", flooded)
        yield Row("another user's status calls meanwhile", _spread(latencies), f"with no flood: {calm}")
        yield Row("their study of 60 calculations", f"finished in {took:.0f} s" if took else "did not finish")
        yield Row(f"workers reaped, with a lease of {LEASE_SECONDS} s", str(log.read_text().count("is silent")))


if __name__ == "__main__":
    main(measure)
