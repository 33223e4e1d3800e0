"""Long analyses. The job of kind `x` is `run(options, inputs, output, progress)` in the module `x`.

It reads the files of `inputs` (name → path), may write the file `output`, tells `progress` a sentence now and then,
and returns its result.
"""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.core.errors import InputError
from qcassay.core.jsonable import to_plain
from qcassay.workers.sandbox_child import tell_progress


def in_words(progress: Callable[[str], None]) -> Callable[[str, int, int], None]:
    """For an analysis that tells its stage, the work done and the whole work."""
    return lambda stage, done, total: progress(f"{stage}: {done / total:.0%}")


def run(kind: str, options: dict[str, Any], inputs: Mapping[str, Path], output: Path) -> Any:
    if kind not in {module.name for module in pkgutil.iter_modules(__path__)}:
        raise InputError(f"this worker's release of qcassay has no job of the kind {kind!r}")
    return to_plain(importlib.import_module(f"{__name__}.{kind}").run(options, inputs, output, tell_progress))
