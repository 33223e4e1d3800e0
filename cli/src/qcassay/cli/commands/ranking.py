from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.options import with_client
from qcassay.cli.ranking import (
    budget_options,
    flag_option,
    output_options,
    ranking_options,
    report_option,
    show_study_ranking,
)

if TYPE_CHECKING:
    from qcassay.client import Client


@click.command()
@click.argument("study_id")
@ranking_options
@flag_option
@budget_options
@report_option
@output_options
@with_client
def ranking(client: "Client", study_id: str, **options: Any) -> None:
    """Rank a stored study, on the tasks that are complete."""
    show_study_ranking(client, study_id, **options)
