from pathlib import Path
from typing import Any

import click

from qcassay.cli.options import INPUT_FILE, data_option, read_study_file, server_option, workers_option
from qcassay.cli.output import note, print_json
from qcassay.cli.ranking import (
    budget_options,
    flag_option,
    given,
    output_options,
    ranking_options,
    report_option,
    show_study_ranking,
)


@click.command()
@click.argument("study_file", type=INPUT_FILE)
@data_option
@server_option
@workers_option
@click.option("--detach", is_flag=True, help="Queue the study, print its id, and do not wait for it.")
@ranking_options
@flag_option
@budget_options
@report_option
@output_options
def run(
    study_file: Path,
    data: Path,
    server: str | None,
    workers: int | None,
    detach: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run the study of a TOML file, and rank its methods.

    Nothing is computed twice: after Ctrl-C, the same command goes on where it stopped.
    """
    from qcassay.cli.service import connected, follow_study, submit_study
    from qcassay.core.errors import UnavailableError

    _check_options(given(options), detach)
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
            return show_study_ranking(client, status.id, as_json, **options)


def _check_options(options: dict[str, Any], detach: bool) -> None:
    """So that a slip shows now, and not when the study has been computed."""
    from qcassay.analysis.selection.options import Budget, StudyOptions
    from qcassay.core.errors import InputError
    from qcassay.core.validation import validated

    if detach and any(options.values()):
        raise InputError("--detach ranks nothing; give the ranking's options and files to `qcassay ranking` later")
    for model in (StudyOptions, Budget):
        validated(model, {name: value for name, value in options.items() if name in model.model_fields})
