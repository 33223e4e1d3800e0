from pathlib import Path

import click

from qcassay.cli.options import INPUT_FILE, OUTPUT_FILE, data_option


@click.group()
def store() -> None:
    """Back up and restore the database of a data folder, or that of QCASSAY_MONGODB_URI."""


@store.command()
@click.argument("file", type=OUTPUT_FILE)
@data_option
def backup(file: Path, data: Path) -> None:
    """Write every study, calculation, surface and token hash to FILE. The server may keep running."""
    from qcassay.core.data_folder import DataFolder
    from qcassay.store.backup import back_up
    from qcassay.store.folder import visit

    folder = DataFolder(data)
    folder.require_store()
    with visit(folder) as opened:
        back_up(opened, file)


@store.command()
@click.argument("file", type=INPUT_FILE)
@data_option
def restore(file: Path, data: Path) -> None:
    """Fill an empty store from FILE, with no server running on it. Unfinished studies are queued again."""
    from qcassay.core.data_folder import DataFolder
    from qcassay.store import backup
    from qcassay.store.folder import hold

    with hold(DataFolder(data)) as (opened, _):
        backup.restore(opened, file)
