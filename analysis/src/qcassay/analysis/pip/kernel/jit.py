"""How every kernel here is compiled.

Kernels allocate nothing, so they run without Numba's reference counting, which would cost more than a small
molecule's whole polynomial. Sums may be reordered and fused, but NaN and infinity keep their meaning.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

# Numba's cache notices changes only in a kernel's own file, so those that kernels draw on are part of its name.
_CALLED = "definition", "evaluation", "geometry", "jit", "lanes", "polynomial", "tables"
_VERSION = zlib.crc32(b"".join(Path(__file__).with_stem(name).read_bytes() for name in _CALLED))

OPTIONS: Any = {
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz"},
}


def jit(function: Callable[..., Any]) -> Any:
    """Compiles on first use, and caches beside the source or else in the user's cache folder."""
    function.__qualname__ += f"_{_VERSION:x}"
    compiled = _compiled(function, nogil=True)
    with suppress(RuntimeError):  # Neither folder can be written to, so each process compiles for itself.
        compiled.enable_caching()
    return compiled


def inner(function: Callable[..., Any]) -> Any:
    """For what only kernels call."""
    return _compiled(function, no_cpython_wrapper=True)


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    return numba.njit(function, **OPTIONS, **options)
