"""MongoDB, the LaunchPad and the embedded `mongod`: the only package that talks to the database."""

import contextlib
import sys

# At import FireWorks loads any FW_config.yaml of the current folder, which can run code, and prints about it.
with contextlib.chdir("/"), contextlib.redirect_stdout(sys.stderr):
    import fireworks  # noqa: F401

from pymongo.errors import PyMongoError as DatabaseError

from qcassay.store.store import Store

__all__ = ["DatabaseError", "Store"]
