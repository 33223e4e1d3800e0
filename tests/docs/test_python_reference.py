"""The reference in docs/python.md gives each call as the code has it, and leaves out none of the client's."""

import inspect
import re

import pytest

import qcassay.analysis.selection
import qcassay.api
from qcassay.analysis.pip import Surface
from qcassay.api.options import CalculationOptions
from qcassay.client import Client
from qcassay.core import errors
from qcassay.core.ranking import Ranking
from tests.conftest import ROOT

PAGE = (ROOT / "docs" / "python.md").read_text()
RESULTS = {each.__name__: each for each in (qcassay.api.Calculations, qcassay.api.StudyRun, Ranking, Surface)}
# A user has no need of these.
FOR_WORKERS = {"connection", "queue"}


def sections():
    """Each heading of the reference, with the code in the first column of its table."""
    _, *parts = re.split(r"^#{3,4} (.*)$", PAGE.partition("\n## Reference\n")[2], flags=re.MULTILINE)
    for heading, text in zip(parts[::2], parts[1::2], strict=True):
        cells = re.findall(r"^\| (.*?) \|", text, re.MULTILINE)
        yield heading, [code for cell in cells for code in re.findall("`(.*?)`", cell)]


SECTIONS = dict(sections())


def written(name, function):
    """As the page writes a call: with its defaults, and without its types."""
    given = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in given if each.name != "self"]
    return f"{name}{inspect.Signature(plain)}"


def test_every_function_of_the_api_is_given_as_it_is():
    functions = {name: each for name in qcassay.api.__all__ if inspect.isfunction(each := getattr(qcassay.api, name))}
    assert sorted(SECTIONS["`qcassay.api`"]) == sorted(written(*each) for each in functions.items())
    assert set(qcassay.api.__all__) - set(functions) <= {code.partition(".")[0] for code in SECTIONS["Results"]}
    assert [name for name in CalculationOptions.model_fields if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize("code", SECTIONS["`qcassay.analysis.selection`"])
def test_a_function_of_selection_is_given_as_it_is(code):
    name = code.partition("(")[0]
    assert code == written(name, getattr(qcassay.analysis.selection, name))


@pytest.mark.parametrize("code", SECTIONS["Results"])
def test_a_result_has_what_is_said_of_it(code):
    name, is_call, _ = code.partition("(")
    kind, member = name.split(".")
    if is_call:
        assert code == written(name, getattr(RESULTS[kind], member))
    else:
        assert hasattr(RESULTS[kind], member) or member in RESULTS[kind].__dataclass_fields__


def test_every_call_of_the_client_is_given_as_it_is():
    with Client("http://127.0.0.1", "unused") as client:
        calls = {
            written(f"client.{attribute}.{name}", method)
            for attribute, part in vars(client).items()
            if attribute not in FOR_WORKERS
            for name, method in inspect.getmembers(part, inspect.ismethod)
            if not name.startswith("_")
        }
    shown = set(SECTIONS["Calls of one attribute"])
    for heading, codes in SECTIONS.items():
        shown |= {f"{attribute}.{code}" for attribute in re.findall(r"`(client\.\w+)`", heading) for code in codes}
    assert shown == calls
    assert f"`{written('qcassay.client.Client', Client)}`" in PAGE


def test_every_error_is_listed_under_its_parent():
    listed = dict(re.findall(r"^\| `(\w+Error)` \| `(\w+)` \|", PAGE, re.MULTILINE))
    assert listed == {name: each.__base__.__name__ for name, each in inspect.getmembers(errors, inspect.isclass)}
