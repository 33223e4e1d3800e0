from typing import TYPE_CHECKING, Any

import click

from qcassay.cli.model_options import ModelCommand
from qcassay.cli.options import with_client
from qcassay.cli.ranking import ranking_output, show_study_ranking, study_query

if TYPE_CHECKING:
    from qcassay.client import Client


@click.command(cls=ModelCommand)
@click.argument("study_id")
@study_query
@ranking_output
@with_client
def ranking(client: "Client", study_id: str, **options: Any) -> None:
    """Rank a stored study, on the tasks that are complete."""
    show_study_ranking(client, study_id, **options)
