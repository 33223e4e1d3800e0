"""Users' tables in the store: their columns, and how they are to be read."""

from dataclasses import asdict, dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import NamedTuple

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.archives import is_archive
from qcassay.core.readers.outputs.tables import GROUP_COLUMN, tabulate_outputs
from qcassay.core.readers.sheet import Sheet
from qcassay.core.readers.spreadsheet import WORKBOOK_SUFFIXES, parse_sheet
from qcassay.core.status import Artifact
from qcassay.store import Store

TABLE = "table"


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool


@dataclass(frozen=True)
class Outline:
    """What a table, or one sheet of a workbook, holds. `sheets` names all of a workbook's."""

    rows: int
    columns: list[Column]
    sheets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Upload(NamedTuple):
    file_name: str
    content: bytes


def keep_table(store: Store, upload: Upload, reactions: Upload | None = None) -> Artifact:
    """A zip of programs' outputs becomes a table of their energies, or of the `reactions` among them."""
    name = PurePath(upload.file_name).name[-MAX_NAME_LENGTH:] or "table"
    if is_archive(Path(name)):
        return _keep_outputs(store, name, upload.content, reactions)
    if reactions:
        raise InputError("reactions go with a zip of outputs; a table's rows are its tasks already")
    return _keep(store, name, upload.content)


def stored_sheet(store: Store, table_id: str, sheet: str | None = None) -> Sheet:
    table = store.artifacts.get(TABLE, table_id)
    # The suffix of its first name tells the format.
    return parse_sheet(store.artifacts.file(TABLE, table_id), table.first_name or table.name, sheet)


def table_outline(store: Store, table_id: str, sheet: str | None) -> Outline:
    result = store.artifacts.get(TABLE, table_id).result or {}
    # Release 0.1 kept no names of sheets.
    if sheet or "sheets" not in result:
        return _outline(stored_sheet(store, table_id, sheet))
    columns = [Column(**column) for column in result["columns"]]
    return Outline(result["rows"], columns, tuple(result["sheets"]), tuple(result["notes"]))


def _outline(sheet: Sheet) -> Outline:
    columns = [Column(title, not sheet.is_text(column)) for column, title in enumerate(sheet.header)]
    return Outline(len(sheet), columns, sheet.sheets, sheet.notes)


def _keep(store: Store, name: str, content: bytes, **more: object) -> Artifact:
    return store.artifacts.add(TABLE, name, content, asdict(_outline(parse_sheet(content, name))) | more)


def _keep_outputs(store: Store, name: str, content: bytes, reactions: Upload | None) -> Artifact:
    """With a second table, of their `costs`."""
    notes: list[str] = []
    with TemporaryDirectory(prefix="qcassay-") as folder:
        (archive := Path(folder, "outputs.zip")).write_bytes(content)
        table = None
        if reactions:
            is_workbook = (suffix := PurePath(reactions.file_name).suffix.lower()) in WORKBOOK_SUFFIXES
            (table := Path(folder, f"reactions{suffix if is_workbook else '.csv'}")).write_bytes(reactions.content)
        tables = tabulate_outputs(archive, notes.append, table)
    stem = name[:-4][-MAX_NAME_LENGTH + 20 :]
    costs = _keep(store, f"{stem} (costs).csv", tables.costs).id if tables.costs else None
    options = {"group": GROUP_COLUMN, "negate": "none", "costs": costs} | ({} if reactions else {"relative": True})
    return _keep(store, f"{stem}.csv", tables.energies, options=options, notes=notes)
