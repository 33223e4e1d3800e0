"""Commands that wait on a service: following a study, and serving until Ctrl-C."""

import contextlib
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.output import note, progress_bars
from qcassay.client import Client
from qcassay.core.campaign import CampaignStatus
from qcassay.core.errors import ConflictError
from qcassay.core.secrets import write_secret
from qcassay.core.status import Receipt, StudyStatus
from qcassay.core.submission import Submission

if TYPE_CHECKING:
    from qcassay.server.service import Service


def keep_serving(service: "Service", data: Path) -> None:
    """Until Ctrl-C. The sign-in link is a secret: it is printed on a terminal, and never into a pipe or a log."""
    with contextlib.suppress(KeyboardInterrupt):
        link = service.sign_in_link()
        if not sys.stdout.isatty():
            write_secret(path := data / "sign-in-link", link)
            link = f"{service.url}, and a link that signs in is in {path}"
        click.echo(f"\nThe dashboard is at {link}\nPress Ctrl-C to stop.")
        while True:
            # A signal that comes during a suspension may go to any thread, and then wakes no wait of this one.
            time.sleep(0.5)


def relax_study(client: Client, submission: Submission) -> Submission:
    """As `relaxed`, behind a progress bar."""
    from qcassay.api.studies import relaxed

    if not submission.optimise:
        return submission
    notes: list[str] = []
    with progress_bars() as bars:
        count = len(submission.structures)
        bar = bars.add_task(f"relaxing {count:,} structures with {submission.optimise}", total=None)
        submission = relaxed(client, submission, notes.append)
        bars.update(bar, total=count, completed=count)
    for text in notes:
        note(text)
    return submission


def follow_race(client: Client, race_id: str) -> None:
    """Wait for a race, behind a bar of the tasks that it has drawn."""
    with progress_bars() as bars:
        bar = bars.add_task("racing", total=None)

        def show(status: CampaignStatus) -> None:
            race = status.result["race"]
            label = f"round {status.result['rounds'] + 1}, {len(race['running'])} methods: {status.message}"
            drawn = max(race["tasks_run"].values())
            if status.state == "running":
                bars.update(bar, description=label, total=race["tasks"], completed=drawn)
            else:
                bars.update(bar, description="tasks drawn", total=race["tasks"], completed=drawn)

        client.races.wait(race_id, show)


def submit_study(client: Client, submission: Submission) -> Receipt:
    receipt = client.studies.submit(submission)
    note(f"Study {receipt.id}: {receipt.calculations:,} calculations, {receipt.reused:,} of them reused.")
    if submission.leaves_a_choice:
        status = client.studies.status(receipt.id)
        note_choice(status.methods, status.reference)
    for text in receipt.notes:
        note(f"Note: {text}")
    return receipt


def note_choice(methods: Iterable[str], reference: str | None) -> None:
    note(f"Methods: {', '.join(name for name in methods if name != reference)}.")
    if reference:
        note(f"Reference: {reference}. A larger budget may buy a better one.")


def follow_study(client: Client, study_id: str) -> StudyStatus:
    """Wait for a study, behind a progress bar."""
    with progress_bars() as bars:
        bar = bars.add_task("calculations", total=None)

        def show(status: StudyStatus) -> None:
            counts = status.counts
            failures = f" ({counts.failed} failed)" if counts.failed else ""
            label = f"waiting for {status.waiting_for}" if status.waiting_for else f"calculations{failures}"
            bars.update(
                bar, description=status.obstacle or label, total=counts.total, completed=counts.done + counts.failed
            )

        status = client.studies.wait(study_id, show)
    if status.state == "cancelled":
        raise ConflictError(f"study {study_id} was cancelled; the same command resumes it")
    if status.counts.failed:
        note(f"{status.counts.failed} failed; for the reasons: qcassay studies calculations {study_id} --failed")
    return status
