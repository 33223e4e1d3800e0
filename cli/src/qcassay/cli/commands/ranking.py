from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.options import with_client
from qcassay.cli.ranking import budget_options, flag_option, given, output_options, ranking_options, show_ranking

if TYPE_CHECKING:
    from qcassay.client import Client


@click.command()
@click.argument("study_id")
@ranking_options
@flag_option
@budget_options
@output_options
@with_client
def ranking(client: "Client", study_id: str, csv_file: Path | None, as_json: bool, **options: Any) -> None:
    """Rank a stored study, on the tasks that are complete."""
    show_ranking(client.rankings.of_study(study_id, **given(options)), as_json, csv_file)
