from pathlib import Path
from typing import TYPE_CHECKING

import click

from qcassay.cli.model_options import ModelCommand, options_from
from qcassay.cli.options import INPUT_FILE, read_study_file, with_client, workers_option
from qcassay.cli.output import note, print_json, print_table
from qcassay.cli.ranking import output_options

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import PlanOptions
    from qcassay.client import Client


@click.command(cls=ModelCommand)
@click.argument("study_id")
@click.argument("new_tasks", type=INPUT_FILE)
@options_from("qcassay.analysis.selection.options:PlanOptions")
@workers_option
@output_options
@with_client
def plan(
    client: "Client", study_id: str, new_tasks: Path, csv_file: Path | None, as_json: bool, options: "PlanOptions"
) -> None:
    """Run new tasks within a budget, with the methods that a study's ranking favours.

    NEW_TASKS is a study file. Its methods are those to choose from, and its reference is not run.
    To see a plan without running it: qcassay ranking STUDY_ID --budget SECONDS --budget-tasks N
    """
    from qcassay.cli.service import follow_study, relax_study
    from qcassay.core.csv_export import to_csv

    tasks = relax_study(client, read_study_file(new_tasks, need_values=False))
    started = client.plans.run(study_id, tasks, **options.model_dump(exclude_unset=True))
    note(started.result["plan"]["recommendation"])
    for part in started.result["studies"].values():
        follow_study(client, part)
    predictions = client.plans.predictions(started.id)
    rows = [prediction | {"flags": " ".join(prediction["flags"])} for prediction in predictions]
    if csv_file:
        csv_file.write_bytes(to_csv(list(rows[0]), (list(row.values()) for row in rows)))
    if as_json:
        return print_json({"id": started.id, **started.result, "predictions": predictions})
    shown = ["task", "group", "method", "energy_kcal_mol", "tolerance_90_kcal_mol", "failed", "flags"]
    return print_table(shown, ([row[name] for name in shown] for row in rows), ".3f")
