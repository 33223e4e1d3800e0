import pytest

from qcassay.core.errors import CalculationError
from qcassay.workers.sandbox import Sandbox


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (("os:abort",), r"died \(Aborted\)"),
        (("time:sleep", 60), "time limit of 3 s"),
        (("builtins:exec", "import time; held = b'x' * 400_000_000; time.sleep(60)"), "memory limit of 200 MB"),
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
