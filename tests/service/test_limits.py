"""Input past each limit, sent to a real server whose memory is capped."""

import gzip
import io
import json
import zipfile

import psutil
import pytest

from benchmarks.processes import analysts_of, peak_memory_gb, serving
from qcassay.core import limits
from qcassay.core.errors import InputError
from tests.service.studies import hydrogen, scan

MEGABYTE = b"0" * 2**20


def study(**fields):
    return "/v1/studies", {"content": json.dumps(scan() | fields)}


def clusters(sequences, methods):
    body = {"name": "large", "methods": methods, "reference": "pm7", "clusters": {"sequences": sequences}}
    return "/v1/studies", {"json": body}


def bomb(member):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(member, "w") as file,
    ):
        for _ in range(limits.MAX_UNPACKED_BYTES // len(MEGABYTE) + 1):
            file.write(MEGABYTE)
    return packed.getvalue()


def atoms():
    count = limits.MAX_ATOMS + 1
    return study(structures=[{"symbols": ["H"] * count, "coordinates_angstrom": [[i, 0, 0] for i in range(count)]}])


def structures():
    atom = b'{"symbols":["H"],"coordinates_angstrom":[[0,0,0]]}'
    listed = b",".join([atom] * (limits.MAX_STUDY_STRUCTURES + 1))
    return "/v1/studies", {"content": b'{"name":"large","methods":["am1"],"structures":[%b]}' % listed}


def upload(path, name, content, field="file"):
    return path, {"files": {field: (name, content)}, "data": {"methods": "am1"} if field == "files" else {}}


CASES = {
    "atoms": (atoms, "500"),
    "name": (lambda: study(structures=[hydrogen(0.8, "x" * (limits.MAX_NAME_LENGTH + 1))]), "200"),
    "methods": (lambda: study(methods=["am1"] * (limits.MAX_METHODS + 1)), "100"),
    "structures": (structures, "1000000|1,000,000"),
    "clusters": (lambda: clusters(60_000, ["am1"]), "1,000,000"),
    "calculations": (
        lambda: clusters(50_000, [f"hf/def2-{b}" for b in ("svp", "tzvp", "qzvp")] + OTHERS),
        "10,000,000",
    ),
    "values": (lambda: ("/v1/studies", {"content": b"[%b0]" % (b"[]," * limits.MAX_JSON_VALUES)}), "JSON values"),
    "body": (lambda: upload("/v1/tables", "t.csv", MEGABYTE * (limits.MAX_BODY_BYTES // 2**20 + 1)), "larger than"),
    "rows": (lambda: upload("/v1/tables", "t.csv", b"a,b\n" + b"1,2\n" * (limits.MAX_TABLE_ROWS + 1)), "1,000,000"),
    "workbook": (lambda: upload("/v1/tables", "t.xlsx", bomb("xl/worksheets/sheet1.xml")), "unpack"),
    "archive": (lambda: upload("/v1/studies/draft", "all.zip", bomb("a.xyz"), "files"), "1024 MiB"),
    "surface": (lambda: upload("/v1/surfaces/import", "s.pip", bomb("header.npy")), "unpack"),
    "export": (lambda: upload("/v1/studies/import", "s.gz", gzip.compress(MEGABYTE * 100) * 100), "not a study export"),
}
OTHERS = ["am1", "gfn1", "gfn2", "gfn1-0k", "gfn2-0k", "mp2/def2-svp", "ccsd/def2-svp", "pbe/def2-svp"]


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("data"), workers=0) as (client, server):
        for process in (server, *analysts_of(server)):
            process.rlimit(psutil.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
        yield client, server


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_within_two_gigabytes(capped, case):
    client, server = capped
    build, cause = CASES[case]
    path, options = build()
    with pytest.raises(InputError, match=cause):
        client.connection.request("POST", path, **options)
    assert client.studies.latest() == []
    assert peak_memory_gb(server) < 2
