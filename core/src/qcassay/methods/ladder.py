"""Methods for a study that names none: a ladder from force field to hybrid, and a reference that fits the budget."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from qcassay.core.errors import InputError
from qcassay.core.structure import Structure
from qcassay.methods.method import Method
from qcassay.methods.names import with_solvent
from qcassay.methods.parsing import parse_method
from qcassay.methods.registry import Registry

# About seven minutes on two cores.
DEFAULT_BUDGET_CPU_SECONDS = 800.0

_REFERENCES_SHARE = 0.6
# A method that costs less than this share of the reference is always worth its place.
_NEGLIGIBLE_SHARE = 0.05
_MOST_MEMORY_MB = 4000


class Rung(NamedTuple):
    """The first of the `names` that can run stands for it. `{d}` adds diffuse functions where there is an anion.

    Rungs of one `family` are too alike in accuracy for one to judge another.
    """

    names: tuple[str, ...]
    is_candidate: bool = True
    is_reference: bool = False
    family: str | None = None


# From the least accurate up. A reference judges only the rungs below it. No machine-learned potential is here, since a
# node that has its library may be unable to fetch its weights, and the study would then never end.
LADDER = (
    Rung(("gfn-ff",)),
    Rung(("pm7",)),
    Rung(("pm6-d3h4",)),
    Rung(("gfn1",)),
    Rung(("gfn2",)),
    Rung(("b3lyp-d3bj/def2-svp{d}",), is_reference=True),
    Rung(("b97-3c", "pbe-d3bj/def2-tzvp{d}"), family="composite"),
    Rung(("r2scan-3c", "r2scan-d4/def2-tzvp{d}"), is_reference=True, family="composite"),
    Rung(("b3lyp-d4/def2-tzvp{d}",), is_reference=True, family="hybrid"),
    Rung(("wb97m-v/def2-tzvp{d}",), is_reference=True, family="hybrid"),
    Rung(("ccsd(t)/cbs-dz",), is_candidate=False, is_reference=True),
    Rung(("ccsd(t)/cbs",), is_candidate=False, is_reference=True),
)


class Step(NamedTuple):
    rung: Rung
    method: Method
    cpu_seconds: float


@dataclass(frozen=True)
class Ladder:
    """The rungs that can run on a study's structures, with the rough CPU seconds of each on all of them."""

    steps: list[Step]

    @classmethod
    def of(
        cls, structures: Iterable[Structure], solvent: str | None, registry: Registry, found: Collection[str]
    ) -> "Ladder":
        """`found` are the engines that some worker has."""
        examples, counts = {}, Counter[object]()
        for each in structures:
            examples[kind := (tuple(sorted(each.symbols)), each.charge, each.multiplicity)] = each
            counts[kind] += 1
        diffuse = "d" if any(each.charge < 0 for each in examples.values()) else ""

        causes: list[str] = []

        def step(rung: Rung, name: str) -> Step | None:
            try:
                method = parse_method(with_solvent(name.format(d=diffuse), solvent), registry)
                for each in examples.values():
                    method.check(each)
            except InputError as error:
                causes.append(f": {error}")
                return None
            costs = {kind: method.cost(each) for kind, each in examples.items()}
            if method.engine not in found or max(cost.memory_mb for cost in costs.values()) > _MOST_MEMORY_MB:
                return None
            return Step(rung, method, sum(counts[kind] * cost.cpu_seconds for kind, cost in costs.items()))

        firsts = (next(filter(None, (step(rung, name) for name in rung.names)), None) for rung in LADDER)
        if not (steps := list(filter(None, firsts))):
            raise InputError(f"none of the usual methods is installed and fits this study{''.join(causes[:1])}")
        return cls(steps)

    def reference(self, budget: float) -> Step:
        """The best that takes at most its share of the budget, or else the cheapest."""
        if not (able := [step for step in self.steps if step.rung.is_reference]):
            raise InputError("none of the usual references is installed and covers these structures; name one")
        fitting = [step for step in able if step.cpu_seconds <= _REFERENCES_SHARE * budget]
        return fitting[-1] if fitting else min(able, key=lambda step: step.cpu_seconds)

    def candidates(self, budget: float, reference: Method | None, reference_seconds: float) -> list[Method]:
        """The rungs below the reference, from the cheapest up, for as long as the budget lasts."""
        methods = [step.method for step in self.steps]
        below = self.steps
        if reference in methods:
            *lower, own = self.steps[: methods.index(reference) + 1]
            below = [step for step in lower if not own.rung.family or step.rung.family != own.rung.family]
        kept, left = set[Method](), budget - reference_seconds
        for step in sorted((step for step in below if step.rung.is_candidate), key=lambda step: step.cpu_seconds):
            if step.cpu_seconds <= max(left, _NEGLIGIBLE_SHARE * reference_seconds) or not kept:
                kept.add(step.method)
                left -= step.cpu_seconds
        return [method for method in methods if method in kept]
