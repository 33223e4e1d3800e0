import runpy

import psutil
import pytest

from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.methods import parse_method
from qcassay.methods.calculations import calls_for
from qcassay.methods.registry import Registry
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.sandboxed import SandboxedEngines

CHATTER = "from qcassay.workers.sandbox_child import tell_progress\nwhile True: tell_progress('busy')"


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (("os:abort",), r"died \(Aborted\)"),
        (("time:sleep", 60), "time limit of 3 s"),
        (("builtins:exec", "import time; held = b'x' * 400_000_000; time.sleep(60)"), "memory limit of 200 MB"),
        (("builtins:exec", CHATTER), "time limit of 3 s"),
        (("math:sqrt", -1), "ValueError"),
    ],
)
def test_the_sandbox_outlives_a_call_that_goes_wrong(call, cause):
    with Sandbox(memory_limit_mb=200) as sandbox:
        with pytest.raises(CalculationError, match=cause):
            sandbox.call(*call, seconds=3 if "time" in cause else 60)
        assert sandbox.call("math:sqrt", 4) == 2


def test_engines_get_one_thread_and_no_secrets(monkeypatch):
    monkeypatch.setenv("QCASSAY_TOKEN", "secret")
    with Sandbox() as sandbox:
        assert sandbox.call("os:getenv", "QCASSAY_TOKEN") is None
        assert sandbox.call("os:getenv", "OMP_NUM_THREADS") == "1"
    with Sandbox(cores=2) as sandbox:
        assert sandbox.call("pyscf.lib:num_threads") == 2


SPIN = "import time\nwhile time.process_time() < {}: pass"
DETACHED = "import subprocess, sys; child = subprocess.Popen([sys.executable, '-c', {!r}], start_new_session=True)\n"


@pytest.mark.parametrize(
    ("program", "then", "cause"),
    [
        ("import time; held = b'x' * 400_000_000; time.sleep(60)", "child.wait()", "memory limit"),
        (
            "import os, time; os.fork() and os._exit(0); os.environ.clear(); time.sleep(60)",
            "import time; time.sleep(60)",
            "time limit",
        ),
        ("import time; time.sleep(60)", "import os, time; time.sleep(0.3); os.abort()", "died"),
    ],
)
def test_programs_that_an_engine_starts_are_held_to_its_limits_and_end_with_it(program, then, cause, tmp_path):
    program += f" # {tmp_path}"
    with Sandbox(memory_limit_mb=300) as sandbox:
        sandbox.call("math:sqrt", 4)
        with pytest.raises(CalculationError, match=cause):
            sandbox.call("builtins:exec", DETACHED.format(program) + then, seconds=2 if "time" in cause else 60)
    assert [each for each in psutil.process_iter(["cmdline"]) if program in (each.info["cmdline"] or ())] == []


BRITTLE = f"""
import os, subprocess, sys, time
from qcassay.methods import Engine, Model, Solution

class Brittle(Engine):
    examples, install = ("sound",), ""

    def parse(self, name):
        if name.program == "brittle":
            return Model(name.stem, group="all", builds_on=("brittle:crash",) * (name.level == "after"))

    def solve(self, structure, models, properties, files):
        for level in (model.parts_of_name.level for model in models):
            if level == "crash" and structure.charge:
                os.abort()
            if level in ("waits", "leaves", "hangs"):
                program = {SPIN.format(0.4)!r} + "\\nprint(flush=True)" + "\\ntime.sleep(60)" * (level != "waits")
                child = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE)
                child.stdout.readline() if level == "leaves" else child.wait()
            yield Solution(-1.0, 1)

ENGINE = Brittle()
"""


@pytest.fixture
def brittle(tmp_path, monkeypatch):
    """Parses levels of an engine that misbehaves, and that a sandbox finds as a plug-in."""
    (tmp_path / "brittle.py").write_text(BRITTLE)
    (record := tmp_path / "brittle-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: brittle\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[qcassay.engines]\nbrittle = brittle:ENGINE\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    registry = Registry({"brittle": runpy.run_path(tmp_path / "brittle.py")["ENGINE"]})
    return lambda *levels: [parse_method(f"brittle:{level}", registry) for level in levels]


def test_a_crash_costs_only_its_own_calculation_and_those_that_build_on_it(brittle):
    methods = brittle("before", "crash", "beside", "after")
    structures = [Structure.checked(["H"], [[0, 0, 0]], charge) for charge in (0, -1)]
    calls = [call for structure in structures for call in calls_for(structure, methods, frozenset(), {})]
    with Sandbox() as sandbox:
        sound, crashed = SandboxedEngines(sandbox).run(calls, together=True)
    assert [each.energy_hartree for each in sound] == [-1] * 4
    failures = {each.method: each.failure for each in crashed}
    assert [method.name for method in methods if failures[method.name]] == ["brittle:crash", "brittle:after"]
    assert "died" in failures["brittle:after"]


def test_a_programs_cpu_time_is_charged_whether_it_ends_stays_or_is_killed(brittle):
    atom = Structure.checked(["H"], [[0, 0, 0]])
    with Sandbox() as sandbox:
        ended = SandboxedEngines(sandbox).calculate(atom, brittle("waits", "leaves", "idle"))
        (killed,) = SandboxedEngines(sandbox, time_limit_seconds=4).calculate(atom, brittle("hangs"))
    assert "time limit" in killed.failure
    assert [each.cpu_seconds for each in (*ended, killed)] == pytest.approx([0.4, 0.4, 0, 0.4], abs=0.15)
