"""Files of any size, by id. One appears whole or not at all."""

import contextlib
import math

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

    def ids(self) -> list[str]:
        return self._collections.files.distinct("filename")

    def drop_torn(self) -> None:
        """For a restore: the pieces of files that were being written or deleted while the backup was taken."""
        files, chunks = self._collections.files, self._collections.chunks
        counts = {each["_id"]: each["count"] for each in chunks.aggregate([{"$sortByCount": "$files_id"}])}
        whole = {
            file["_id"]
            for file in files.find()
            if counts.get(file["_id"], 0) == math.ceil(file["length"] / file["chunkSize"])
        }
        files.delete_many({"_id": {"$nin": list(whole)}})
        chunks.delete_many({"files_id": {"$in": list(counts.keys() - whole)}})
