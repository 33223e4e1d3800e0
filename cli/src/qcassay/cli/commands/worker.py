import re
from pathlib import Path

import click

from qcassay.cli.options import OUTPUT_FILE, POSITIVE, server_option

only_option = click.option(
    "--only",
    metavar="ENGINE",
    multiple=True,
    help="Claim only this engine's work, or with `jobs` only fits and other jobs. May be repeated.",
)


def duration(text: str) -> float:
    """Seconds, or H:MM:SS. A form with one colon is refused, since batch systems disagree on it."""
    found = re.fullmatch(r"(?:(\d{1,6}):([0-5]?\d):)?(\d{1,9}(?:\.\d*)?)", str(text).strip())
    if not found:
        raise ValueError(f"{text!r} is neither seconds nor H:MM:SS")
    return 3600 * int(found[1] or 0) + 60 * int(found[2] or 0) + float(found[3])


@click.command()
@server_option
@click.option("--cores", type=click.IntRange(1, 1024), show_default="all granted", help="For all calculations.")
@click.option("--cores-per-calculation", type=click.IntRange(1, 1024), default=1, help="For large molecules.")
@click.option(
    "--memory-limit", type=POSITIVE, metavar="MB", show_default="an equal share", help="For each calculation or job."
)
@click.option("--time-limit", type=POSITIVE, metavar="SECONDS", default=86400, help="For each calculation.")
@click.option("--walltime", type=duration, show_default="the batch job's", help="Stop before it: seconds or H:MM:SS.")
@click.option("--idle-exit", type=click.FloatRange(0), metavar="SECONDS", help="Exit after so long with no work.")
@only_option
@click.option("--spool", type=click.Path(file_okay=False, path_type=Path), help="Where results wait in an outage.")
@click.option("--health-file", type=OUTPUT_FILE, help="Rewritten every 10 to 20 s while the queue answers.")
def worker(
    server: str | None,
    cores: int | None,
    cores_per_calculation: int,
    memory_limit: float | None,
    time_limit: float,
    walltime: float | None,
    idle_exit: float | None,
    only: tuple[str, ...],
    spool: Path | None,
    health_file: Path | None,
) -> None:
    """Compute for a server, or straight for the database of QCASSAY_MONGODB_URI.

    On SIGTERM, on Ctrl-C and before the walltime, it hands back its unfinished work and exits.
    """
    import logging
    import math
    import os
    import socket
    import threading
    from concurrent.futures import wait

    from qcassay.workers.allocation import granted_cores, granted_memory_mb, stop_on_signals, usable_seconds
    from qcassay.workers.connection import default_spool, open_queue
    from qcassay.workers.daemon import pool
    from qcassay.workers.health import WatchedQueue
    from qcassay.workers.settings import WorkerSettings, offered_categories

    log = logging.getLogger(__name__)
    stop = threading.Event()
    with stop_on_signals(stop), open_queue(server) as queue:
        cores = cores or granted_cores()
        at_once = max(1, cores // cores_per_calculation)
        settings = WorkerSettings(
            name=f"{socket.gethostname()}:{os.getpid()}",
            spool=spool or default_spool(server),
            memory_mb=memory_limit or granted_memory_mb() / at_once,
            borrowed_memory_mb=0 if memory_limit else granted_memory_mb() / 2,
            categories=offered_categories(only),
            time_limit_seconds=time_limit,
            walltime_seconds=usable_seconds(walltime),
            idle_seconds=math.inf if idle_exit is None else idle_exit,
            cores_per_calculation=min(cores, cores_per_calculation),
        )
        span = f"for {settings.walltime_seconds:.0f} s" if settings.walltime_seconds < math.inf else "with no walltime"
        log.info("Worker %s starts: %d × %.0f MB, %s", settings.name, at_once, settings.memory_mb, span)
        with pool(WatchedQueue(queue, health_file) if health_file else queue, settings, at_once, stop) as running:
            while running:
                # A signal that comes during a suspension may go to any thread, and then wakes no wait of this one.
                ended, rest = wait(running, timeout=0.5)
                running = list(rest)
                for each in ended:
                    each.result()
    log.info("Worker %s has stopped in good order", settings.name)
