"""The answer and its evidence as one HTML file, which holds no script and loads nothing."""

from base64 import b64encode
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from qcassay.analysis.figures.answer import describe_answer
from qcassay.analysis.figures.errors import ErrorChoice, describe_errors
from qcassay.analysis.selection.comparison import Comparison
from qcassay.core.ranking import Ranking


def report_html(name: str, ranking: Ranking, comparison: Comparison) -> str:
    by_method = describe_errors(ranking, comparison, ErrorChoice())
    advised = ranking.recommended or ranking.methods[0].method
    by_group = describe_errors(ranking, comparison, ErrorChoice(method=advised, panel=1))
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["base64"] = lambda text: b64encode(text.encode()).decode()
    return environment.get_template("report.html").render(
        name=name,
        advised=advised,
        settings=ranking.written_settings(),
        answer=describe_answer(ranking),
        by_method=by_method,
        by_group=by_group,
        version=version("qcassay"),
    )
