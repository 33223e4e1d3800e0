"""From the items of a claimed bundle to their outcomes."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from qcassay.core.calculation import Calculation
from qcassay.core.errors import InputError
from qcassay.core.queue import BundleWork, Item, Needs, Outcome
from qcassay.core.structure import Structure
from qcassay.methods import Method
from qcassay.methods.calculations import Cause, as_parts, calls_for
from qcassay.methods.parsing import stored_method
from qcassay.methods.sums import add_up
from qcassay.workers.downloads import Downloads
from qcassay.workers.faults import BrokenNodeError, require_engines
from qcassay.workers.sandbox import Sandbox
from qcassay.workers.sandboxed import SandboxedEngines
from qcassay.workers.scratch import require_scratch

Parts = Mapping[tuple[Structure, str], Calculation]


class Bundle:
    """`needs_after` tells what another attempt needs, after a failure that came from the node or a limit."""

    def __init__(
        self,
        work: BundleWork,
        category: str,
        sandbox: Sandbox,
        downloads: Downloads,
        needs_after: Callable[[Cause], Needs],
    ) -> None:
        self._category, self._sandbox, self._downloads, self._needs_after = category, sandbox, downloads, needs_after
        self._keys, self._properties = work.keys, frozenset(work.properties)
        self._methods = {name: self._method(name, key) for name, key in work.keys.items()}
        self._part_keys = {
            name: key for each in self._methods.values() for name, key in each.part_keys(self._properties).items()
        }

    def require_engines(self) -> None:
        engines = dict.fromkeys(model.engine for method in self._methods.values() for model in method.models)
        require_engines(self._sandbox, engines, self._category)

    def outcomes(self, items: Sequence[Item], time_limit_seconds: float) -> list[Outcome]:
        files, lost = self._downloads.fetch(file_id for method in self._methods.values() for file_id in method.files)
        known = {(item.structure, each.method): each for item in items for each in item.known}
        calls = []
        for item in items:
            wanted = (method for method in self._methods_of(item) if lost.keys().isdisjoint(method.files))
            calls += calls_for(item.structure, wanted, self._properties, files, known)
        results = SandboxedEngines(self._sandbox, time_limit_seconds).run(calls, together=len(items) > 1)
        causes = {each.failure: each.provenance.get("cause") for result in results for each in result if each.failure}
        needs = {text: self._needs_after(cause) for text, cause in causes.items() if cause}
        if set(causes.values()) - {"memory", "time"}:
            # A failure is stored for every study to share, so it counts only if this node still works.
            require_scratch([*files.values(), *self._sandbox.scratch_files()])
            self.require_engines()

        fresh, outcomes = as_parts(calls, results), []
        parts = known | fresh
        for item in items:
            for each in self._calculations(item, parts, fresh, lost):
                key = self._keys[each.method] if each.method in item.methods else self._part_keys[each.method]
                # The failure of a sum ends with that of its part.
                lacked = (needs[text] for text in needs if each.failure and each.failure.endswith(text))
                outcomes.append(Outcome(item.structure_id, key, each, next(lacked, None)))
        return outcomes

    def _calculations(self, item: Item, parts: Parts, fresh: Parts, lost: Mapping[str, str]) -> list[Calculation]:
        """Of the item's methods, and of the fresh parts of their sums, which other studies may share."""
        done, structure = {}, item.structure
        for method in self._methods_of(item):
            if failure := next((lost[file_id] for file_id in method.files if file_id in lost), None):
                done[method.name] = Calculation.failed(method.name, structure, failure)
                continue
            done[method.name] = add_up(method, structure, parts)
            for model in method.models if method.is_sum else ():
                if (part := fresh.get((structure, model.name))) and not part.failure:
                    done[part.method] = part
        return list(done.values())

    def _methods_of(self, item: Item) -> Iterator[Method]:
        return (self._methods[name] for name in item.methods)

    def _method(self, name: str, key: str) -> Method:
        try:
            method = stored_method(name, key, self._properties)
        except (InputError, ImportError) as error:
            raise BrokenNodeError(self._category, error) from error
        if method.key(self._properties) != key:
            raise BrokenNodeError(method.engine, f"its settings for {name} are not the study's; compare the releases")
        return method
