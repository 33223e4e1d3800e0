"""An analyst: a process that answers the server's heavy requests, one at a time, with the same application.

Over one socket come the database's URI and then, for each request, its ASGI scope and messages. The response's
messages go back, and then `DONE`.
"""

import asyncio
import gc
import logging
import os
import pickle
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

from starlette.types import ASGIApp, Message, Scope

from qcassay.analysis.service.campaign_driver import advance_all
from qcassay.core.errors import UnavailableError
from qcassay.server.app import create_app
from qcassay.store import DatabaseError, Store

log = logging.getLogger(__name__)

DONE = "done"
# The request's client has gone.
ABANDON = "abandon"
# In place of a request.
ADVANCE_CAMPAIGNS = "advance campaigns"

_LENGTH = struct.Struct("<Q")


class Channel:
    """Pickles, which is safe because only the server and its own child hold the socket."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, value: object) -> None:
        packed = pickle.dumps(value)
        self._writer.write(_LENGTH.pack(len(packed)) + packed)
        await self._writer.drain()

    async def receive(self) -> Any:
        (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
        return pickle.loads(await self._reader.readexactly(length))

    def close(self) -> None:
        self._writer.close()


async def _serve(connection: socket.socket) -> None:
    channel = Channel(*await asyncio.open_unix_connection(sock=connection))
    store = Store.attach(await channel.receive())
    app = create_app(store)
    await channel.send(DONE)
    scope: Scope = {}
    body: asyncio.Queue[Message] = asyncio.Queue()
    running: asyncio.Task[None] | None = None
    while True:
        message = await channel.receive()
        if message == ADVANCE_CAMPAIGNS:
            running = asyncio.create_task(_advance_campaigns(store, channel))
        elif message == ABANDON:
            actor = scope.get("state", {}).get("actor")
            # What has begun to write is let finish, so that it leaves nothing to clear away.
            if running and not running.done() and not (actor and actor.is_writing):
                return
        elif message["type"] == "http":
            scope, body = message, asyncio.Queue()
            running = asyncio.create_task(_answer(app, scope, body, channel))
        else:
            body.put_nowait(message)


async def _answer(app: ASGIApp, scope: Scope, body: asyncio.Queue[Message], channel: Channel) -> None:
    try:
        await app(scope, body.get, channel.send)
    except Exception:
        log.exception("%s %r failed", scope["method"], scope["path"])
    await channel.send(DONE)


async def _advance_campaigns(store: Store, channel: Channel) -> None:
    # The server's own upkeep reports an outage.
    with suppress(DatabaseError, UnavailableError):
        await asyncio.to_thread(advance_all, store)
    await channel.send(DONE)


async def _main() -> None:
    try:
        with suppress(EOFError, ConnectionError):
            await _serve(socket.socket(fileno=int(sys.argv[1])))
    except Exception:
        log.exception("An analyst has failed")
    # At once, since a thread may be in the middle of an analysis.
    os._exit(0)


if __name__ == "__main__":
    # As for the commands: studies and tables are many small objects with no cycles.
    gc.set_threshold(100_000)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    asyncio.run(_main())
