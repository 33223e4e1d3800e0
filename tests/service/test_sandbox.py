import pytest

from qcassay.core.errors import CalculationError
from qcassay.core.structure import Structure
from qcassay.methods import parse_method
from qcassay.workers.sandbox import Sandbox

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


def test_a_crash_costs_only_its_own_calculation_and_step(tmp_path, monkeypatch):
    (tmp_path / "brittle.py").write_text(
        "import os\n"
        "from qcassay.core.calculation import Calculation\n"
        "def calculate(structure, methods, *_):\n"
        "    if structure.charge and any(method.level == 'ccsd' for method in methods):\n"
        "        os.abort()\n"
        "    return [Calculation(method.name, structure.charge, 1, -1.0, 0.0) for method in methods]\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr("qcassay.workers.sandbox.CALCULATE", "brittle:calculate")
    methods = [parse_method("ccsd/sto-3g"), parse_method("hf/sto-3g")]
    requests = [(Structure.checked(["H"], [[0, 0, 0]], charge), methods) for charge in (0, -1, 0)]
    with Sandbox() as sandbox:
        results = sandbox.calculate_batch(requests, False, {})
    assert [[each.energy_hartree for each in result] for result in results] == [[-1, -1], [None, -1], [-1, -1]]
    assert "died" in results[1][0].failure
