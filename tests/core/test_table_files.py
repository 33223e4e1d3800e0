import numpy as np
import pytest

from qcassay.core.errors import InputError
from qcassay.core.readers import spreadsheet
from qcassay.core.readers.spreadsheet import parse_sheet, read_sheet
from qcassay.core.readers.table import read_table
from qcassay.core.units import EV_PER_HARTREE, KCAL_MOL_PER_HARTREE

PLAIN = """name,set,ref,a,b
r1,01,-1.5,-1.25,3.5
r2,1,2.25,2.5,-4.5
r3,1.10,0.1,0.30000000000000004,1e3
r4,1.1,4.5,3,9.5
"""


def table(text, **options):
    return read_table(
        parse_sheet(text.encode(), "t.csv"), **{"reference": "ref", "methods": [], "group": "set"} | options
    )


def test_a_summary_below_the_data_is_left_out(cases):
    read = read_table(read_sheet(cases / "footer_block.csv"), "reference", [])
    assert (len(read.reference), list(read.methods)) == (12, ["a", "b"])
    assert "from line 15 on" in read.notes[0]


def test_blocks_of_tasks_are_no_footer():
    read = table(PLAIN.replace("r3", "\nr3").replace("r4", ",,,,\nr4") + "\nMean,,1,2,3\nsee,the,text\n")
    assert read.names == ["r1", "r2", "r3", "r4"]
    with pytest.raises(InputError, match="line 7: column 'ref'"):
        table(PLAIN + "\nr5,1,1.5x,2,3\n")


def outcome(text):
    try:
        read = table(text)
    except InputError as error:
        return str(error)
    return repr([read.names, read.groups, read.notes, np.array([read.reference, *read.methods.values()]).tolist()])


@pytest.mark.parametrize(
    ("text", "in_bulk"),
    [
        (PLAIN, True),
        ("\ufeffTable S1\n\n" + PLAIN.replace("\n", "\r\n").strip(), True),
        (PLAIN.replace(",", " ,\t").replace("r2", '"r,""2"'), True),
        (PLAIN.replace(",", ";").replace(".", ","), True),
        (PLAIN.replace("-", "−").replace("r1", "NA"), True),
        (PLAIN.replace("3.5", "N/A").replace("2.5,", ",").replace(",9.5", ""), True),
        (PLAIN.replace("r3", "\n  \n,,,,\nr3") + "\ncount,4\n,small,large\n", True),
        (PLAIN + "MAE,,,1.2,4.6\n", True),
        (PLAIN.replace("9.5", "9.5x"), True),
        (PLAIN.replace("9.5", "inf"), True),
        (PLAIN.replace("9.5", "9_5"), True),
        (PLAIN.replace("9.5", "True"), True),
        (PLAIN.replace("9.5", "9,5"), False),
        (PLAIN.replace("3.5", "3,5"), False),
        (PLAIN.replace("r4", '"r\n4"'), False),
    ],
)
def test_a_table_read_in_bulk_gives_the_same_values_notes_and_faults(monkeypatch, text, in_bulk):
    by_rows = outcome(text)
    monkeypatch.setattr(spreadsheet, "_BULK_CELLS", 0)
    monkeypatch.setattr(spreadsheet, "_SAMPLE_ROWS", 4)
    if in_bulk:
        monkeypatch.delattr(spreadsheet, "_sheet_of")
    assert outcome(text) == by_rows


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        ("set,ref (eV),a\ns,1,2\ns,3,4\n", "ref (eV)"),
        ("set,ref_meV,a [eV]\ns,1000,2\ns,3000,4\n", "ref_meV"),
        ("set,ref,a,Unit\ns,1,2,eV\ns,3000,4000,meV\n", "ref"),
    ],
)
def test_a_tables_own_units_are_converted(text, reference):
    read = table(text, reference=reference)
    values = np.array([read.reference, *read.methods.values()])
    assert values * EV_PER_HARTREE / KCAL_MOL_PER_HARTREE == pytest.approx(np.array([[1, 3], [2, 4]]))
    assert "converted to kcal/mol" in read.notes[0]
    assert table(text, reference=reference, unit="eV").reference == pytest.approx([1, 3])


def test_a_unit_that_is_no_energy_is_pointed_out():
    text = "set,ref,a,unit\ns,1,2,debye\ns,3,4,debye\n"
    assert "rows in debye" in table(text).notes[0]
    assert not table(text, unit="Debye").notes
