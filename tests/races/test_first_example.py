import re
import shlex

import pytest

from tests.docs.test_examples import ROOT, first_missing_line


@pytest.mark.slow
def test_the_readmes_first_example_prints_what_is_shown(cli, tmp_path):
    example = re.search(
        r"^\$ qcassay (run --smiles .*)\n```\n\n```text\n([^`]*)```", (ROOT / "README.md").read_text(), re.M
    )
    ended = cli(*shlex.split(example[1]), "--data", tmp_path)
    assert first_missing_line(example[2], ended.output) is None, ended.output
