"""Hands requests to the analysts: a few at a time for each user, and identical ones only once.

Bodies and responses are spooled here, so that a slow client never holds an analyst.
"""

import asyncio
import hashlib
import io
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from qcassay.core.errors import BusyError, QcassayError, UnavailableError
from qcassay.core.limits import MAX_REQUESTS_OF_A_USER, MAX_RUNNING_REQUESTS_OF_A_USER
from qcassay.server.access import PRIVATE_HEADER
from qcassay.server.analysts import Analyst, Analysts
from qcassay.store import Store

_IN_MEMORY_BYTES = 8 * 2**20
_REFUSAL_SECONDS = 2.0
_PIECE_BYTES = 2**18
_SCOPE = ("type", "asgi", "http_version", "method", "scheme", "path", "raw_path", "query_string", "headers")


class _Computation:
    """One request's response as it grows, for all the clients that wait for it."""

    task: asyncio.Task[None]

    def __init__(self, may_join_late: bool) -> None:
        self.may_join_late = may_join_late
        self.has_begun = False
        self.clients = 0
        self._head: Message | None = None
        self._body = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._is_whole = False
        self._failure: QcassayError | None = None
        self._changed = asyncio.Event()

    def can_be_joined(self, may_join_late: bool) -> bool:
        return self.clients > 0 and (not self.has_begun or (may_join_late and self.may_join_late))

    async def run(self, analyst: Analyst, request: Iterator[object]) -> None:
        self.has_begun = True
        try:
            await analyst.run(request, self._keep, is_abandoned=lambda: not self.clients)
        except QcassayError as error:
            self._failure = error
        except OSError as error:
            self._failure = _no_room(error)

    def end(self) -> None:
        self._failure = self._failure or UnavailableError("the response was cut short; see the server's log")
        self._changed.set()

    def leave(self) -> None:
        self.clients -= 1
        if not (self.clients or self.has_begun):
            self.task.cancel()

    async def send_to(self, send: Send) -> None:
        while self._head is None:
            await self._more()
        await send(self._head)
        sent = 0
        while True:
            self._body.seek(sent)
            piece = self._body.read(_PIECE_BYTES)
            sent += len(piece)
            is_last = self._is_whole and len(piece) < _PIECE_BYTES
            if piece or is_last:
                await send({"type": "http.response.body", "body": piece, "more_body": not is_last})
            if is_last:
                return
            await (asyncio.sleep(0) if piece else self._more())

    async def _more(self) -> None:
        if self._failure:
            raise self._failure
        await self._changed.wait()

    def _keep(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._head = message
        else:
            self._body.seek(0, io.SEEK_END)
            self._body.write(message.get("body", b""))
            self._is_whole = not message.get("more_body")
        self._changed.set()
        self._changed = asyncio.Event()


class _Relay(Response):
    """Sends a computation's response to one client, for as long as that client stays."""

    def __init__(self, computation: _Computation) -> None:
        super().__init__()
        self._computation = computation
        computation.clients += 1

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The body has been read, so the only message still to come is that of a disconnection.
        sending, leaving = asyncio.create_task(self._computation.send_to(send)), asyncio.ensure_future(receive())
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
            if sending.done():
                sending.result()
        finally:
            sending.cancel()
            leaving.cancel()
            self._computation.leave()


class HeavyRequests:
    def __init__(self, store: Store, analysts: Analysts) -> None:
        self._store = store
        self._analysts = analysts
        self._under_way: Counter[str] = Counter()
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(MAX_RUNNING_REQUESTS_OF_A_USER)
        )
        self._latest: dict[object, _Computation] = {}

    async def answer(self, request: Request, user: str, only_reads: bool) -> Response:
        if self._under_way[user] >= MAX_REQUESTS_OF_A_USER:
            # So that a client that asks again at once cannot keep the server busy with refusals.
            await asyncio.sleep(_REFUSAL_SECONDS)
            raise BusyError(f"{user} already has {MAX_REQUESTS_OF_A_USER} requests under way; send this one later")
        with ExitStack() as stack:
            self._under_way[user] += 1
            stack.callback(self._under_way.subtract, [user])
            body = stack.enter_context(SpooledTemporaryFile(_IN_MEMORY_BYTES))
            try:
                identity = await _spool(request, body)
            except ClientDisconnect:
                return Response(status_code=400)
            may_join_late = only_reads and await run_in_threadpool(self._reads_only_finished_files, request)
            key = identity if only_reads else object()
            earlier = self._latest.get(key)
            if earlier and earlier.can_be_joined(may_join_late):
                return _Relay(earlier)
            self._latest[key] = computation = _Computation(may_join_late)
            computation.task = asyncio.create_task(self._run(computation, earlier, user, _messages(request, body)))
            held = stack.pop_all()

        def release(_: object) -> None:
            held.close()
            computation.end()
            if self._latest.get(key) is computation:
                del self._latest[key]

        computation.task.add_done_callback(release)
        return _Relay(computation)

    async def _run(
        self, computation: _Computation, earlier: _Computation | None, user: str, request: Iterator[object]
    ) -> None:
        # The earlier one may have read older results. If it has not, its analyst's caches answer this one.
        if earlier:
            await asyncio.wait([earlier.task])
        async with self._turns[user], self._analysts.one() as analyst:
            await computation.run(analyst, request)

    def _reads_only_finished_files(self, request: Request) -> bool:
        """Those never change, so an answer that was begun a while ago is still right."""
        named = [self._store.artifacts.find(each) for each in request.path_params.values()]
        return bool(named) and all(artifact and artifact.state == "finished" for artifact in named)


async def _spool(request: Request, body: IO[bytes]) -> bytes:
    """Returns what identical requests have in common."""
    actor = request.state.actor
    headers = [request.headers.get(name) for name in ("content-type", PRIVATE_HEADER)]
    address = [request.scope[part] for part in ("method", "path", "query_string")]
    digest = hashlib.sha256(repr((actor.user, actor.is_admin, address, headers)).encode())
    async for piece in request.stream():
        digest.update(piece)
        try:
            body.write(piece)
        except OSError as error:
            with suppress(OSError):
                body.close()
            raise _no_room(error) from None
    return digest.digest()


def _messages(request: Request, body: IO[bytes]) -> Iterator[object]:
    yield {name: request.scope[name] for name in _SCOPE}
    body.seek(0)
    while piece := body.read(_PIECE_BYTES):
        yield {"type": "http.request", "body": piece, "more_body": True}
    yield {"type": "http.request"}


def _no_room(error: OSError) -> UnavailableError:
    return UnavailableError(f"the server's temporary folder cannot be written: {error.strerror}")
