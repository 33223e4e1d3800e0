"""Work that several methods on one structure need. It is done once, and each is charged for all that it uses."""

import ctypes
import gc
import sys
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pyscf import lib

from qcassay.core.environment import memory_limit_mb

T = TypeVar("T")
# A word for the kind of work, then what tells it from others. What is kept only to save time is of the kind `speed`.
Key = tuple[Hashable, ...]

# What is kept only for speed may fill this share of the limit. The rest is for the arrays of the moment.
_KEPT_SHARE_OF_MEMORY = 0.7


def has_room_for(byte_count: float) -> bool:
    return lib.current_memory()[0] + byte_count / 2**20 < _KEPT_SHARE_OF_MEMORY * memory_limit_mb()


@dataclass(eq=False)
class Account:
    """One piece of work: its own CPU time, and the other pieces that it used, at first hand or not."""

    own_seconds: float = 0.0
    uses: set["Account"] = field(default_factory=set)

    @property
    def seconds_alone(self) -> float:
        return self.own_seconds + sum(each.own_seconds for each in self.uses)


class SharedWork:
    def __init__(self) -> None:
        self._done: dict[Key, tuple[Any, Account]] = {}
        self._open = [Account()]

    def once(self, key: Key, build: Callable[[], T]) -> T:
        if key not in self._done:
            with self.account() as account:
                self._done[key] = build(), account
        value, account = self._done[key]
        self._open[-1].uses |= {account, *account.uses}
        return value

    def adopt(self, account: Account, scale: float) -> None:
        """Charge the work in hand for a part of it that had its own account, as if that had taken longer."""
        self._open[-1].own_seconds += scale * account.own_seconds
        self._open[-1].uses |= account.uses

    def release(self, kind: str | None = None) -> None:
        """Free whatever is kept under keys that start with this word, or else everything."""
        self._done = {key: each for key, each in self._done.items() if kind not in (None, key[0])}
        # Blocks of a few megabytes would stay with the allocator, and count against the limit.
        if sys.platform == "linux" and not has_room_for(memory_limit_mb() * 2**20 / 2):
            gc.collect()
            ctypes.CDLL(None).malloc_trim(0)

    @contextmanager
    def account(self) -> Iterator[Account]:
        self._open.append(account := Account())
        started = time.process_time()
        try:
            yield account
        finally:
            spent = time.process_time() - started
            self._open.pop().own_seconds += spent
            self._open[-1].own_seconds -= spent
