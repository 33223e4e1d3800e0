"""The structure files of a reaction table's species, found by name."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from qcassay.core.errors import InputError
from qcassay.core.readers.geometry import whole_number
from qcassay.core.readers.structures import Frame, read_text
from qcassay.core.structure import Structure
from qcassay.core.validation import suggestion

# Called with a path, and the charge and multiplicity that override the file's.
FrameReader = Callable[[Path, int | None, int | None], list[Frame]]

# The names of a structure that has a folder of its own, as in GMTKN55.
_NAMELESS = {"struc", "structure", "coord", "geom", "geometry", "mol"}
_MOST_SUGGESTIONS = 100


class SpeciesFiles:
    """A species is looked up among the names of these files, and is never joined to a path.

    `frames` has those that were read.
    """

    def __init__(self, paths: Iterable[Path], table: Path, read_frames: FrameReader) -> None:
        self._table, self._read_frames, self._misses = table, read_frames, 0
        self.frames: dict[str, Frame] = {}
        self._named: defaultdict[str, list[Path]] = defaultdict(list)
        for path in paths:
            for name in {path.name, path.stem, *([path.parent.name] if path.stem in _NAMELESS else [])}:
                self._named[name].append(path)

    def structure(self, name: str) -> Structure:
        path = self._path(name)
        frames = self._read_frames(path, *(_xtb_state(path.parent) if path.stem in _NAMELESS else (None, None)))
        if len(frames) > 1:
            raise InputError(f"{path.name} has {len(frames)} frames, but a species is one structure")
        if name.endswith(("+", "-")) and frames[0].charge is None:
            raise InputError(f"{name!r} is named like an ion, but {path.name} states no charge, such as charge=1")
        self.frames[name] = frames[0]
        return frames[0].structure

    def _path(self, name: str) -> Path:
        """Letter case is kept, since CO is not Co. A file beside the table wins, and XYZ wins over other formats."""
        if not (paths := self._named.get(name)):
            self._misses += 1
            hint = suggestion(name, self._named) if self._misses <= _MOST_SUGGESTIONS else ""
            raise InputError(f"species {name!r:.80} has no file {name:.80}.xyz{hint}")
        paths = [path for path in paths if path.parent == self._table.parent] or paths
        if len(folders := sorted({path.parent for path in paths})) > 1:
            raise InputError(f"species {name!r:.80} has a file in both {folders[0]} and {folders[1]}")
        return max(paths, key=lambda path: (path.suffix.lower() == ".xyz", path.name))


def _xtb_state(folder: Path) -> tuple[int | None, int | None]:
    """xtb and Turbomole's scripts keep a folder's charge in `.CHRG`, and its unpaired electrons in `.UHF`."""

    def stated(path: Path) -> int | None:
        try:
            return whole_number(read_text(path).strip(), "value") if path.is_file() else None
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None

    unpaired = stated(folder / ".UHF")
    return stated(folder / ".CHRG"), None if unpaired is None else unpaired + 1
