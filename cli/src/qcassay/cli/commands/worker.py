from pathlib import Path

import click

from qcassay.cli.options import server_option

_POSITIVE = click.FloatRange(0, min_open=True)


@click.command()
@server_option
@click.option("--cores", type=click.IntRange(1, 1024), show_default="all granted", help="One calculation runs on each.")
@click.option("--memory-limit", type=_POSITIVE, metavar="MB", show_default="an equal share", help="For each core.")
@click.option("--time-limit", type=_POSITIVE, metavar="SECONDS", default=86400, help="For each calculation.")
@click.option("--walltime", type=_POSITIVE, metavar="SECONDS", show_default="the batch job's", help="Stop before it.")
@click.option("--idle-exit", type=click.FloatRange(0), metavar="SECONDS", help="Exit after so long with no work.")
@click.option(
    "--only",
    type=click.Choice(["pyscf", "mopac", "tblite", "pip", "jobs"]),
    multiple=True,
    help="Claim only this engine's work, or only fits and other jobs. May be repeated.",
)
@click.option("--spool", type=click.Path(file_okay=False, path_type=Path), help="Where results wait in an outage.")
def worker(
    server: str | None,
    cores: int | None,
    memory_limit: float | None,
    time_limit: float,
    walltime: float | None,
    idle_exit: float | None,
    only: tuple[str, ...],
    spool: Path | None,
) -> None:
    """Compute for a server, or straight for the database of QCASSAY_MONGODB_URI.

    On SIGTERM, on Ctrl-C and before the walltime, it hands back its unfinished work and exits.
    """
    import math
    import os
    import signal
    import socket
    import threading

    from qcassay.cli.output import log_to_stderr
    from qcassay.core.queue import CATEGORIES
    from qcassay.workers.allocation import granted_cores, granted_memory_mb, usable_seconds
    from qcassay.workers.connection import default_spool, open_queue
    from qcassay.workers.daemon import pool
    from qcassay.workers.settings import WorkerSettings

    log_to_stderr()
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    cores = cores or granted_cores()
    settings = WorkerSettings(
        name=f"{socket.gethostname()}:{os.getpid()}",
        spool=spool or default_spool(server),
        memory_mb=memory_limit or granted_memory_mb() / cores,
        categories=tuple(set(only)) or CATEGORIES,
        time_limit_seconds=time_limit,
        walltime_seconds=usable_seconds(walltime),
        idle_seconds=math.inf if idle_exit is None else idle_exit,
    )
    with open_queue(server) as queue, pool(queue, settings, cores, stop) as running:
        for each in running:
            each.result()
