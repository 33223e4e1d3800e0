"""Files of any size, by id. One appears whole or not at all."""

import contextlib

from gridfs import GridFSBucket, NoFile

from qcassay.core.errors import NotFoundError
from qcassay.store.documents import Database


class Files:
    def __init__(self, database: Database) -> None:
        self._bucket = GridFSBucket(database, "files")
        self._collections = database.files

    def prepare(self) -> None:
        """GridFS makes its indexes only at a first upload to empty collections, which a restore never makes."""
        self._collections.files.create_index(["filename", "uploadDate"])
        self._collections.chunks.create_index(["files_id", "n"], unique=True)

    def write(self, file_id: str, content: bytes) -> None:
        self._bucket.upload_from_stream(file_id, content)

    def read(self, file_id: str) -> bytes:
        try:
            return self._bucket.open_download_stream_by_name(file_id).read()
        except NoFile:
            raise NotFoundError(f"there is no file {file_id!r}") from None

    def delete(self, file_id: str) -> None:
        with contextlib.suppress(NoFile):
            self._bucket.delete_by_name(file_id)
