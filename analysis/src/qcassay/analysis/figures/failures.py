"""Why a calculation failed, and what to do about it. Only some failures end differently when they are run again."""

import re
from typing import NamedTuple


class Cause(NamedTuple):
    """`wording` matches the failures of this cause. It is all that older calculations have to tell them by."""

    name: str
    wording: str
    advice: str


CAUSES = (
    Cause("out of time", "time limit|walltime", "Start a worker with a longer time limit, or choose a cheaper method."),
    Cause(
        "out of memory",
        "memory ?(limit|error)|out of memory",
        "Start a worker with a higher memory limit, or choose a smaller basis.",
    ),
    Cause(
        "a crash",
        "died|^set aside|^(OS|Import|ModuleNotFound|FileNotFound|Permission)Error",
        "The node may be at fault, so retry. If it fails again, check the geometry.",
    ),
    Cause(
        "no convergence",
        "converge",
        "Check the geometry, state the multiplicity, or leave this method out. A retry would fail in the same way.",
    ),
    Cause(
        "the spin state",
        "multiplicity|closed shells|cannot hold",
        "State a multiplicity that the method can treat, or use another method for this structure.",
    ),
    Cause(
        "the engine's error",
        "",
        "Read its message, and check the geometry, the charge and the multiplicity.",
    ),
)


def cause_of(failure: str) -> Cause:
    return next(cause for cause in CAUSES if re.search(cause.wording, failure, re.IGNORECASE))
