from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import ModelCommand
from qcassay.cli.options import INPUT_FILE, data_option, read_study_file, server_option, workers_option
from qcassay.cli.output import note, print_json
from qcassay.cli.ranking import ranking_output, show_study_ranking, study_query

if TYPE_CHECKING:
    from qcassay.analysis.selection.options import StudyQuery


@click.command(cls=ModelCommand)
@click.argument("study_file", type=INPUT_FILE)
@data_option
@server_option
@workers_option
@click.option("--detach", is_flag=True, help="Queue the study, print its id, and do not wait for it.")
@study_query
@ranking_output
def run(
    study_file: Path,
    data: Path,
    server: str | None,
    workers: int | None,
    detach: bool,
    query: "StudyQuery",
    as_json: bool,
    **output: Any,
) -> None:
    """Run the study of a TOML file, and rank its methods.

    Nothing is computed twice: after Ctrl-C, the same command goes on where it stopped.
    """
    from qcassay.api.service import connected
    from qcassay.cli.service import follow_study, submit_study
    from qcassay.core.errors import InputError, UnavailableError

    if detach and (query.model_fields_set or any(output.values())):
        raise InputError("--detach ranks nothing; give the ranking's options and files to `qcassay ranking` later")
    submission = read_study_file(study_file)
    while True:
        with connected(data, server, 0 if detach else workers) as client:
            receipt = submit_study(client, submission)
            if detach:
                return print_json(receipt) if as_json else click.echo(receipt.id)
            try:
                status = follow_study(client, receipt.id)
            except UnavailableError:
                if server:
                    raise
                # The service was another command's, which has ended.
                continue
            if not status.tasks:
                note(f"The study has no tasks to rank. For its energies: qcassay studies calculations {status.id}")
                return print_json(status) if as_json else None
            return show_study_ranking(client, status.id, query, as_json=as_json, **output)
