"""Files that hold a secret."""

import tempfile
from pathlib import Path


def write_secret(path: Path, text: str) -> None:
    """The file appears whole, and only its owner can ever read it."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)
