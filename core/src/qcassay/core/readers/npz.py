"""NumPy archives from anywhere: no pickle, and no more than the limit once unpacked."""

import lzma
import math
import zlib
from os import PathLike
from tokenize import TokenError
from typing import IO
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_UNPACKED_BYTES

# What `zipfile` raises for a damaged, encrypted or strangely compressed archive.
ZIP_FAULTS = BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError


def check_size(unpacked_bytes: int) -> int:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise InputError(f"the file unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20:,} MB")
    return unpacked_bytes


def archive_size(archive: ZipFile) -> int:
    """`zipfile` never unpacks more than a member declares."""
    return sum(member.file_size for member in archive.infolist())


def read_arrays(file: str | PathLike[str] | IO[bytes]) -> dict[str, np.ndarray]:
    """The arrays by name. Those of Python objects are left out."""
    arrays = {}
    try:
        with ZipFile(file) as archive:
            check_size(archive_size(archive))
            for member in archive.infolist():
                if member.filename.endswith(".npy"):
                    with archive.open(member) as stream:
                        first = npy.read_magic(stream) == (1, 0)
                        shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
                        if not dtype.hasobject:
                            if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
                                raise ValueError(f"{member.filename} is shorter than its shape says")
                            stream.seek(0)
                            arrays[member.filename.removesuffix(".npy")] = npy.read_array(stream)
    except InputError:
        raise
    except (*ZIP_FAULTS, ValueError, TokenError, OverflowError) as error:
        raise InputError(f"it is not a whole NumPy archive ({error})") from None
    return arrays
