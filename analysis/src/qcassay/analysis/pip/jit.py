"""How every kernel here is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba


def jit(function: Callable[..., Any]) -> Any:
    """Compiles on first use, and caches beside the source or else in the user's cache folder.

    Sums may be reordered and fused, but NaN and infinity keep their meaning.
    """
    compiled = numba.njit(function, nogil=True, error_model="numpy", fastmath={"contract", "reassoc", "nsz"})
    with suppress(RuntimeError):  # Neither folder can be written to, so each process compiles for itself.
        compiled.enable_caching()
    return compiled
