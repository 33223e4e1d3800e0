"""Users' tables in the store: their columns, and how they are to be read."""

from dataclasses import asdict, dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from qcassay.core.limits import MAX_NAME_LENGTH
from qcassay.core.readers.archives import is_archive
from qcassay.core.readers.outputs.tables import GROUP_COLUMN, tabulate_outputs
from qcassay.core.readers.sheet import Sheet
from qcassay.core.readers.spreadsheet import parse_sheet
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


def keep_table(store: Store, file_name: str, content: bytes, more: dict[str, object] | None = None) -> Artifact:
    name = PurePath(file_name).name[-MAX_NAME_LENGTH:] or "table"
    if is_archive(Path(name)):
        return _keep_outputs(store, name, content)
    result = asdict(_outline(parse_sheet(content, name))) | (more or {})
    return store.artifacts.add(TABLE, name, content, result)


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


def _keep_outputs(store: Store, name: str, content: bytes) -> Artifact:
    """A zip of programs' outputs becomes a table of their energies, and one of their `costs`."""
    notes: list[str] = []
    with TemporaryDirectory(prefix="qcassay-") as folder:
        (archive := Path(folder, "outputs.zip")).write_bytes(content)
        tables = tabulate_outputs(archive, notes.append)
    stem = name[:-4][-MAX_NAME_LENGTH + 20 :]
    costs = keep_table(store, f"{stem} (costs).csv", tables.costs).id if tables.costs else None
    options = {"group": GROUP_COLUMN, "relative": True, "negate": "none", "costs": costs}
    return keep_table(store, f"{stem}.csv", tables.energies, {"options": options, "notes": notes})
