"""A study's structures and tasks as one file of arrays, which opens in a fraction of a second at any size."""

import io
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from qcassay.core.results import StructureArrays, TaskArrays
from qcassay.core.study import Study
from qcassay.store.documents import in_chunks

IDENTITY_BYTES = 16


def pack(study: Study, identities: Sequence[bytes]) -> bytes:
    structures, tasks = study.structures.values(), study.tasks
    row_of = {name: row for row, name in enumerate(study.structures)}
    positions = chain.from_iterable(chain.from_iterable(s.coordinates_angstrom for s in structures))
    buffer = io.BytesIO()
    np.savez(
        buffer,
        identities=np.frombuffer(b"".join(identities), np.uint8),
        names=_pack_text(list(study.structures)),
        charges=np.array([s.charge for s in structures]),
        offsets=np.cumsum([0, *(len(s.symbols) for s in structures)]),
        numbers=np.fromiter(chain.from_iterable(s.numbers for s in structures), np.uint8),
        coordinates=np.fromiter(positions, float).reshape(-1, 3),
        task_names=_pack_text([task.name for task in tasks]),
        term_offsets=np.cumsum([0, *(len(task.terms) for task in tasks)]),
        term_rows=np.fromiter((row_of[name] for task in tasks for name in task.terms), np.int64),
        term_coefficients=np.fromiter(chain.from_iterable(task.terms.values() for task in tasks), float),
        references=np.array([task.reference_kcal_mol for task in tasks], float),
        groups=_pack_text([task.group for task in tasks]),
        bounds=_pack_text([task.bound for task in tasks]),
        weights=np.array([task.weight for task in tasks], float),
    )
    return buffer.getvalue()


def split_identities(packed: bytes) -> list[bytes]:
    return [bytes(piece) for piece in in_chunks(packed, IDENTITY_BYTES)]


class StudyFile:
    """Each part is unpacked when it is asked for."""

    def __init__(self, content: bytes) -> None:
        self._arrays = np.load(io.BytesIO(content))

    def identities(self) -> list[bytes]:
        return split_identities(self._arrays["identities"].tobytes())

    def names(self) -> list[str]:
        return self._text("names")

    def structures(self) -> StructureArrays:
        arrays = self._arrays
        numbers = arrays["numbers"].astype(np.int64)
        names = np.array(self.names(), str)
        return StructureArrays(names, arrays["charges"], arrays["offsets"], numbers, arrays["coordinates"])

    def tasks(self) -> TaskArrays:
        arrays = self._arrays
        names, groups, bounds = (np.array(self._text(field), str) for field in ("task_names", "groups", "bounds"))
        terms = (arrays["term_coefficients"], arrays["term_rows"], arrays["term_offsets"])
        coefficients = csr_array(terms, shape=(len(names), len(arrays["charges"])))
        return TaskArrays(names, coefficients, arrays["references"], groups, bounds, arrays["weights"])

    def _text(self, field: str) -> list[str]:
        return self._arrays[field].tobytes().decode().split("\0")[:-1]


def _pack_text(texts: Sequence[str]) -> np.ndarray:
    """A quarter or less of the size of NumPy's own strings. Names hold no control characters."""
    return np.frombuffer("\0".join([*texts, ""]).encode(), np.uint8)
