"""The server's analysts: processes that may compute for minutes, swell or crash without harm to it."""

import asyncio
import signal
import socket
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import psutil
from starlette.types import Message

from qcassay.core.errors import InputError, QcassayError, UnavailableError
from qcassay.server import analyst
from qcassay.server.analyst import ABANDON, DONE, Channel

_MOST = 16
_MOST_IDLE = 4
_SHARE_OF_MEMORY = 0.5
# As long as our client waits.
_LONGEST_SILENCE_SECONDS = 900
_WATCH_SECONDS = 0.5
_CRASHES = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL)


class Analyst:
    def __init__(self) -> None:
        self._process: psutil.Popen | None = None
        self._channel: Channel | None = None
        self._passed_limit: str | None = None
        self.has_started = False

    async def start(self, uri: str) -> None:
        """If that fails, its first request says so."""
        with suppress(OSError, EOFError):
            near, far = socket.socketpair()
            self._channel = Channel(*await asyncio.open_unix_connection(sock=near))
            with far:
                command = [sys.executable, "-P", "-m", analyst.__name__, str(far.fileno())]
                self._process = psutil.Popen(
                    command, stdin=subprocess.DEVNULL, pass_fds=[far.fileno()], start_new_session=True
                )
            await self._channel.send(uri)
            self.has_started = await self._channel.receive() == DONE

    @property
    def is_alive(self) -> bool:
        return self.has_started and self._process is not None and self._process.poll() is None

    async def run(
        self,
        request: Iterable[object],
        deliver: Callable[[Message], None] = lambda message: None,
        is_abandoned: Callable[[], bool] = lambda: False,
    ) -> None:
        if not (self.has_started and self._channel and self._process):
            raise UnavailableError("the server cannot start a process for this request; see its log")
        watch = asyncio.create_task(self._watch(self._process, self._channel, is_abandoned))
        try:
            for part in request:
                await self._channel.send(part)
            while (message := await asyncio.wait_for(self._channel.receive(), _LONGEST_SILENCE_SECONDS)) != DONE:
                deliver(message)
        except BaseException as error:
            if isinstance(error, TimeoutError):
                self._passed_limit = f"{_LONGEST_SILENCE_SECONDS} s"
            self.stop()
            if isinstance(error, EOFError | ConnectionError | TimeoutError):
                raise self._cause_of_death(int(self._process.wait())) from None
            raise
        finally:
            watch.cancel()

    def stop(self) -> None:
        if self._process and self._process.poll() is None:
            self._process.kill()
            self._process.wait()
        if self._channel:
            self._channel.close()

    async def _watch(self, process: psutil.Popen, channel: Channel, is_abandoned: Callable[[], bool]) -> None:
        limit = _SHARE_OF_MEMORY * psutil.virtual_memory().total
        with suppress(psutil.Error, ConnectionError):
            while process.memory_info().rss < limit:
                await asyncio.sleep(_WATCH_SECONDS)
                if is_abandoned():
                    await channel.send(ABANDON)
            self._passed_limit = f"{limit / 2**20:,.0f} MB"
            process.kill()

    def _cause_of_death(self, status: int) -> QcassayError:
        if self._passed_limit:
            return InputError(f"this request needs more than the {self._passed_limit} that the server gives one")
        if -status in _CRASHES:
            return InputError(f"this request crashed its process ({signal.strsignal(-status)}); check its files")
        return UnavailableError("the process that had this request was stopped; try again")


class Analysts:
    """Started as they are needed. The one that was used last is used next, since its caches are warm."""

    def __init__(self, uri: str) -> None:
        self._uri = uri
        self._all: set[Analyst] = set()
        self._idle: asyncio.LifoQueue[Analyst] = asyncio.LifoQueue()
        self._starting: dict[Analyst, asyncio.Task[None]] = {}
        self._waiting = 0
        self._is_closed = False

    @asynccontextmanager
    async def one(self) -> AsyncIterator[Analyst]:
        """Whichever is free first, which may be sooner than the one that is started for this call."""
        while (taken := await self._take()).has_started and not taken.is_alive:
            self._retire(taken)
        try:
            yield taken
        finally:
            if taken.is_alive and self._idle.qsize() < _MOST_IDLE:
                self._idle.put_nowait(taken)
            else:
                self._retire(taken)

    def keep_one_ready(self) -> None:
        if self._idle.qsize() + len(self._starting) < max(self._waiting, 1) and len(self._all) < _MOST:
            self._all.add(new := Analyst())
            self._starting[new] = asyncio.create_task(self._start(new))

    def close(self) -> None:
        self._is_closed = True
        for task in self._starting.values():
            task.cancel()
        for each in self._all:
            each.stop()

    async def _take(self) -> Analyst:
        self._waiting += 1
        try:
            self.keep_one_ready()
            return await self._idle.get()
        finally:
            self._waiting -= 1

    async def _start(self, new: Analyst) -> None:
        await new.start(self._uri)
        del self._starting[new]
        if new.has_started or self._waiting > self._idle.qsize():
            self._idle.put_nowait(new)
        else:
            self._retire(new)

    def _retire(self, retired: Analyst) -> None:
        retired.stop()
        self._all.discard(retired)
        if self._waiting and not self._is_closed:
            self.keep_one_ready()
