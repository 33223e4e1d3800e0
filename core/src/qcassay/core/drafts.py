"""Writing a large file without putting an earlier one at risk."""

import contextlib
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only if the block ends well. A pipe or device is its own."""
    if path.exists() and not path.is_file():
        yield path
        return
    path = path.resolve()
    draft = path.with_name(f"{path.name}.partial")
    draft.touch(mode)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
