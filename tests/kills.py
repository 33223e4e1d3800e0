"""Runs a function on a store in a process of its own, which is killed just after a chosen write."""

import multiprocessing
import os
import signal

from pymongo import monitoring

from qcassay.store import Store, locks

_WRITES = {"insert", "update", "delete", "findAndModify", "renameCollection", "drop"}
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["qcassay.analysis.service.campaign_driver", "pytest"])


class _Killer(monitoring.CommandListener):
    def __init__(self, writes):
        self.writes_left = writes

    def succeeded(self, event):
        self.writes_left -= event.command_name in _WRITES
        if self.writes_left == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    def started(self, event):
        pass

    failed = started


def _run(uri, writes, action, arguments):
    # So that nobody waits long for the locks that it leaves.
    locks.LAPSE_SECONDS = 0.1
    monitoring.register(_Killer(writes))
    with Store.connect(uri) as store:
        if action:
            action(store, *arguments)


def was_killed(uri, writes, action=None, *arguments):
    """Opens the store and calls `action(store, *arguments)`. False if that ended in fewer writes."""
    process = _PROCESSES.Process(target=_run, args=(uri, writes, action, arguments))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)
