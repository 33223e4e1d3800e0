"""The store of a data folder: the user's own MongoDB if the environment names one, and else an embedded one."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator

from filelock import Timeout

from qcassay.core.data_folder import URI_VARIABLE, DataFolder
from qcassay.core.errors import ConflictError
from qcassay.core.secrets import write_secret
from qcassay.store.mongod import Mongod
from qcassay.store.store import Store


@contextlib.contextmanager
def hold(folder: DataFolder) -> Iterator[tuple[Store, Callable[[], None]]]:
    """Take the folder for this process. With its store comes a function that restarts a `mongod` that has died."""
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(folder.lock())
        except Timeout:
            raise ConflictError(f"another qcassay is already running on {folder.path}") from None
        # Left by a server that was killed; by now the port may be a stranger's.
        folder.url.unlink(missing_ok=True)
        uri, keep_running = os.environ.get(URI_VARIABLE), lambda: None
        if not uri:
            mongod = Mongod(folder.path)
            stack.callback(mongod.stop)
            mongod.keep_running()
            uri, keep_running = mongod.uri, mongod.keep_running
        store = stack.enter_context(Store.connect(uri))
        settings = {"host": uri, "name": store.database.name, "uri_mode": True, "mongoclient_kwargs": {"journal": True}}
        write_secret(folder.launchpad, json.dumps(settings))
        stack.callback(folder.launchpad.unlink, missing_ok=True)
        yield store, keep_running


@contextlib.contextmanager
def visit(folder: DataFolder) -> Iterator[Store]:
    """The folder's store, whether or not a server is running on it."""
    with contextlib.ExitStack() as stack:
        try:
            store, _ = stack.enter_context(hold(folder))
        except ConflictError:
            if not folder.launchpad.exists():
                raise
            uri = json.loads(folder.launchpad.read_text())["host"]
            store = stack.enter_context(Store.connect(uri, may_migrate=False))
        yield store
