from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.options import INPUT_FILE, OUTPUT_FILE, json_option, with_client, with_creating_client, workers_option
from qcassay.cli.output import note, print_json, print_table

if TYPE_CHECKING:
    from qcassay.client import Client


@click.group()
def studies() -> None:
    """List, inspect and steer the studies of a data folder or a server."""


@studies.command("list")
@click.option("--own", is_flag=True, help="Leave out the studies that races, loops, quotes, plans and scans made.")
@json_option
@with_client
def list_studies(client: "Client", own: bool, as_json: bool) -> None:
    """The latest studies, and how far each has come."""
    latest = client.studies.latest(campaigns=not own)
    if as_json:
        return print_json(latest)
    header = ["id", "name", "state", "priority", "waiting", "running", "done", "failed"]
    rows = [[study.id, study.name, study.state, study.priority, *dict(study.counts).values()] for study in latest]
    if len({study.owner for study in latest} - {None}) > 1 or any(study.private for study in latest):
        header.append("owner")
        for row, study in zip(rows, latest, strict=True):
            row.append(f"{study.owner or '-'}{' (private)' if study.private else ''}")
    return print_table(header, rows)


@studies.command()
@click.argument("study_id")
@click.option("--flag", help="Only those with this flag, or with `any`.")
@click.option("--method", help="Only this method's.")
@click.option("--failed/--done", default=None, help="Only those that failed, or only those that did not.")
@json_option
@with_client
def calculations(
    client: "Client", study_id: str, flag: str | None, method: str | None, failed: bool | None, as_json: bool
) -> None:
    """Each calculation's energy and flags, or why it failed."""
    found = list(client.studies.calculations(study_id, flag, method, failed))
    if as_json:
        return print_json(found)
    rows = (
        (
            c.structure,
            c.method,
            c.multiplicity,
            c.energy_hartree,
            c.cpu_seconds,
            c.failure or " ".join(f.name for f in c.flags),
        )
        for c in found
    )
    header = ["structure", "method", "multiplicity", "energy (hartree)", "CPU (s)", "flags or failure"]
    return print_table(header, rows, ["", "", "", ".8f", ".3g", ""])


@studies.command()
@click.argument("study_id")
@json_option
@with_client
def flags(client: "Client", study_id: str, as_json: bool) -> None:
    """How often each flag is raised for each method, and what to do about it."""
    from qcassay.core.flags import flag

    counts = client.studies.flags(study_id)
    if as_json:
        return print_json(counts)
    counted = counts.flags | {"(failed)": counts.failed}
    print_table(["flag", "method", "count"], ((name, *row) for name, each in counted.items() for row in each.items()))
    for name in counts.flags:
        click.echo(f"\n{name}: {flag(name, None).advice}")
    return None


# A negative priority looks like an option.
@studies.command(context_settings={"ignore_unknown_options": True})
@click.argument("study_id")
@click.argument("priority", type=int)
@with_client
def prioritise(client: "Client", study_id: str, priority: int) -> None:
    """Set a study's priority, from -1000 to 1000. Higher runs sooner than its owner's other work."""
    client.studies.prioritise(study_id, priority)


@studies.command()
@click.argument("study_id")
@click.argument("name")
@with_client
def rename(client: "Client", study_id: str, name: str) -> None:
    """Give a study another name."""
    client.studies.rename(study_id, name)


@studies.command()
@click.argument("study_id")
@with_client
def hide(client: "Client", study_id: str) -> None:
    """Make a study private: only you and the administrators see it."""
    client.studies.set_private(study_id)


@studies.command()
@click.argument("study_id")
@with_client
def share(client: "Client", study_id: str) -> None:
    """Let every user of the server see a private study."""
    client.studies.set_private(study_id, False)


@studies.command()
@click.argument("study_id")
@with_client
def cancel(client: "Client", study_id: str) -> None:
    """Take a study off the queue, and keep its results."""
    note(f"Study {study_id} is {client.studies.cancel(study_id).state}.")


@studies.command()
@click.argument("study_id")
@workers_option
@with_client
def retry(client: "Client", study_id: str) -> None:
    """Run a study's failed calculations again, resume it if it was cancelled, and wait for it."""
    from qcassay.cli.service import follow_study

    follow_study(client, client.studies.retry(study_id).id)


@studies.command()
@click.argument("study_id")
@click.confirmation_option(prompt="Delete the study, and the calculations that no other study shares?")
@with_client
def delete(client: "Client", study_id: str) -> None:
    """Delete a study, and the calculations that no other study shares."""
    client.studies.delete(study_id)


@studies.command()
@click.argument("study_id")
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="Such as study.jsonl.gz.")
@with_client
def export(client: "Client", study_id: str, output: Path) -> None:
    """Write a study and its calculations to one file."""
    client.studies.export(study_id, output)


@studies.command("import")
@click.argument("file", type=INPUT_FILE)
@json_option
@with_creating_client
def import_study(client: "Client", file: Path, as_json: bool) -> None:
    """Add an exported study."""
    receipt = client.studies.import_(file)
    if as_json:
        return print_json(receipt)
    return click.echo(f"Study {receipt.id}: {receipt.reused:,} of its {receipt.calculations:,} calculations are there.")
