from pathlib import Path
from typing import Any

import click

from qcassay.cli.commands.worker import duration, only_option
from qcassay.cli.options import INPUT_FILE, server_option


@click.command()
@click.argument("system", type=click.Choice(["slurm", "pbs", "sge", "lsf"], case_sensitive=False))
@server_option
@click.option("--jobs", type=click.IntRange(1, 10000), required=True, help="The most jobs pending or running at once.")
@click.option("--cores", type=click.IntRange(1, 1024), default=1, help="For each job, on one node.")
@click.option("--memory", "memory_mb", type=click.IntRange(500), metavar="MB", default=4000, help="For each core.")
@click.option("--walltime", "walltime_seconds", type=duration, default="4:00:00", help="Seconds or H:MM:SS.")
@click.option("--queue", help="The queue or partition.")
@click.option("--account", help="The account or project to charge.")
@click.option("--directive", "directives", multiple=True, help="A further line for the scheduler, such as --qos=long.")
@click.option("--template", type=INPUT_FILE, help="A FireWorks template for the script, in place of ours.")
@only_option
@click.option(
    "--idle-exit",
    "idle_seconds",
    type=click.IntRange(0),
    metavar="SECONDS",
    default=60,
    help="A job ends after so long with no work.",
)
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="qcassay-batch",
    help="For scripts and logs. The nodes must see it too.",
)
@click.option("--poll", type=click.FloatRange(0.01, 86400), metavar="SECONDS", default=30, help="Between two looks.")
@click.option("--until-done", is_flag=True, help="Exit once no work and no job is left.")
@click.option("--dry-run", is_flag=True, help="Print the script, and submit nothing.")
def batch(
    jobs: int, only: tuple[str, ...], folder: Path, poll: float, until_done: bool, dry_run: bool, **options: Any
) -> None:
    """Keep worker jobs in a batch queue while work waits for them.

    They compute for a server, or straight for the database of QCASSAY_MONGODB_URI. After Ctrl-C the jobs go on, and
    the same command finds them again.
    """
    from qcassay.workers.batch.script import JobRequest, job_script
    from qcassay.workers.batch.submitter import Submitter, job_files
    from qcassay.workers.connection import open_queue

    request = JobRequest(only=tuple(sorted(set(only))), **options)
    files = job_files(request, folder)
    if dry_run:
        return click.echo(job_script(request, files), nl=False)
    with open_queue(request.server) as queue:
        return Submitter(queue, request, files, jobs, poll).run(until_done)
