"""The files that methods need, such as surfaces, fetched once for each core."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from qcassay.core.drafts import replacing
from qcassay.core.errors import NotFoundError
from qcassay.core.queue import Queue
from qcassay.workers.scratch import new_scratch


class Downloads:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._folder: TemporaryDirectory[str] | None = None

    def fetch(self, file_ids: Iterable[str]) -> tuple[dict[str, Path], dict[str, str]]:
        """The path of each file, and the message for each that is gone."""
        paths, lost = {}, {}
        for file_id in file_ids:
            if not (self._folder and Path(self._folder.name).is_dir()):
                self._folder = new_scratch()
            try:
                if not (path := Path(self._folder.name, file_id)).exists():
                    with replacing(path) as draft:
                        draft.write_bytes(self._queue.read_file(file_id))
                paths[file_id] = path
            except NotFoundError as error:
                lost[file_id] = str(error)
        return paths, lost

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()
