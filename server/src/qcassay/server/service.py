"""A running service: the store, the HTTP server, the reaper and the campaigns, from start to stop."""

import asyncio
import contextlib
import logging
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from qcassay.analysis.service.campaign_driver import advance_all
from qcassay.core.addresses import is_loopback
from qcassay.core.data_folder import DataFolder
from qcassay.core.errors import InputError, QcassayError, UnavailableError
from qcassay.core.secrets import write_secret
from qcassay.server.access import SIGN_IN
from qcassay.server.analyst import ADVANCE_CAMPAIGNS
from qcassay.server.analysts import Analysts
from qcassay.server.app import create_app
from qcassay.server.heavy_requests import HeavyRequests
from qcassay.store import DatabaseError, Store
from qcassay.store.folder import hold
from qcassay.store.reaper import Reaper
from qcassay.store.store import DEFAULT_LEASE_SECONDS

log = logging.getLogger(__name__)

_CAMPAIGN_POLL_SECONDS = 0.25
# Whoever can read the data folder.
_FOLDER_USER = "admin"


@dataclass(frozen=True)
class Listener:
    """Port 0 takes any free one. Beyond loopback it needs a certificate, or a proxy that has one."""

    host: str = "127.0.0.1"
    port: int = 0
    tls_certificate: Path | None = None
    tls_key: Path | None = None
    behind_proxy: bool = False

    def __post_init__(self) -> None:
        if bool(self.tls_certificate) != bool(self.tls_key):
            raise InputError("give both --tls-certificate and --tls-key")
        if not (is_loopback(self.host) or self.tls_certificate or self.behind_proxy):
            raise InputError(
                f"on {self.host} tokens would cross the network unencrypted; "
                "give --tls-certificate and --tls-key, or --behind-proxy if a proxy adds TLS"
            )


@dataclass(frozen=True)
class Service:
    """Anything added to `faults` fails the health check."""

    store: Store
    reaper: Reaper
    url: str
    token: str
    faults: list[str]

    def sign_in_link(self) -> str:
        """The code follows a `#`, so browsers never send it as part of an address, and no log sees it."""
        code = self.store.tokens.create("sign-in link", [SIGN_IN], timedelta(minutes=15), _FOLDER_USER)
        return f"{self.url}/#sign-in={code.token}"


@contextlib.contextmanager
def run_service(
    folder: DataFolder,
    listener: Listener = Listener(),
    lease_seconds: float = DEFAULT_LEASE_SECONDS,
    is_shared: bool = True,
) -> Iterator[Service]:
    """One that is not shared, such as a command's own, saves the start of analysts and does their work itself."""
    with hold(folder) as (store, keep_database_running), contextlib.ExitStack() as stack:
        store.require_whole()
        token = _administrator_token(store, folder.token)
        reaper = Reaper(store, lease_seconds)
        app = create_app(store)
        # Commands on this folder come over loopback, which no real certificate names.
        is_local = listener.host in ("127.0.0.1", "0.0.0.0") and not listener.tls_certificate
        doors = [_open_door(app, each) for each in ([listener] if is_local else [listener, Listener()])]
        stack.enter_context(_serving(app, doors, is_shared))
        chores: list[Callable[[], None]] = [keep_database_running, reaper.sweep]
        stack.enter_context(_upkeep(chores, min(lease_seconds / 8, 1)))
        if not is_shared:
            # In a thread of their own, so that a long step does not hold up the reaper.
            stack.enter_context(_upkeep([partial(advance_all, store)], _CAMPAIGN_POLL_SECONDS))
        write_secret(folder.url, doors[-1].url)
        stack.callback(folder.url.unlink)
        yield Service(store, reaper, doors[0].url, token, app.state.faults)


def _administrator_token(store: Store, path: Path) -> str:
    token = path.read_text().strip() if path.exists() else ""
    if not store.tokens.verify(token):
        token = store.tokens.create("data folder", ["admin"], user=_FOLDER_USER).token
        write_secret(path, token)
    return token


@dataclass(frozen=True)
class _Door:
    server: uvicorn.Server
    listening: socket.socket
    url: str


def _open_door(app: FastAPI, listener: Listener) -> _Door:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        lifespan="off",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
        ssl_certfile=listener.tls_certificate,
        ssl_keyfile=listener.tls_key,
    )
    try:
        config.load()
    except ssl.SSLError as error:
        raise InputError(
            f"{listener.tls_certificate} and {listener.tls_key} are not a PEM certificate and its key"
        ) from error
    family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
    try:
        listening = socket.create_server((listener.host, listener.port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"cannot listen on {listener.host} port {listener.port}: {error.strerror}") from None
    # Without it, a small response waits 40 ms for the client's acknowledgement.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = {"0.0.0.0": "localhost", "::": "::1"}.get(listener.host, listener.host)
    url = f"{'https' if config.ssl else 'http'}://{f'[{host}]' if ':' in host else host}:{listening.getsockname()[1]}"
    return _Door(uvicorn.Server(config), listening, url)


@contextlib.contextmanager
def _serving(app: FastAPI, doors: list[_Door], is_shared: bool) -> Iterator[None]:
    """All doors in one event loop, so that a user's bounds hold across them."""

    async def serve() -> None:
        with contextlib.ExitStack() as stack:
            if is_shared:
                store = app.state.store
                analysts = stack.enter_context(contextlib.closing(Analysts(store.uri)))
                analysts.keep_one_ready()
                app.state.heavy_requests = HeavyRequests(store, analysts)
                stack.callback(asyncio.create_task(_drive_campaigns(store, analysts)).cancel)
            await asyncio.gather(*(door.server.serve([door.listening]) for door in doors))

    thread = threading.Thread(target=asyncio.run, args=[serve()], name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        for door in doors:
            door.server.should_exit = True
        thread.join()


async def _drive_campaigns(store: Store, analysts: Analysts) -> None:
    """A step may rank or fit, so an analyst takes it."""
    while True:
        await asyncio.sleep(_CAMPAIGN_POLL_SECONDS)
        try:
            if await asyncio.to_thread(store.campaigns.any_unsettled):
                async with analysts.one() as analyst:
                    await analyst.run([ADVANCE_CAMPAIGNS])
        except (DatabaseError, QcassayError) as error:
            log.warning("The campaigns' steps will be tried again: %s", error)


@contextlib.contextmanager
def _upkeep(chores: list[Callable[[], None]], interval_seconds: float) -> Iterator[None]:
    stop = threading.Event()

    def loop() -> None:
        while not stop.wait(interval_seconds):
            try:
                for chore in chores:
                    chore()
            except (DatabaseError, UnavailableError) as error:
                log.warning("The database does not answer: %s", error)
            except Exception:
                log.exception("Upkeep failed, and will be tried again")

    thread = threading.Thread(target=loop, name="upkeep", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
