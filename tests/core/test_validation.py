"""The validator's faults, in plain words."""

import pytest

from qcassay.analysis.pes.requests import ScanRequest
from qcassay.analysis.pip import FitOptions
from qcassay.analysis.selection.options import RankingOptions
from qcassay.core.errors import InputError
from qcassay.core.validation import validated


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (ScanRequest, {"atoms": [1]}, "atoms: must have at least 2 values, not 1"),
        (ScanRequest, {"atoms": [1] * 5}, "atoms: must have at most 4 values, not 5"),
        (ScanRequest, {"atoms": 1}, "atoms: must be a list, not 1"),
        (ScanRequest, {"atoms": [1, "x"]}, "atoms[1]: must be a whole number, not 'x'"),
        (ScanRequest, {}, "'atoms' is missing"),
        (ScanRequest, {"atoms": [1, 2], "relaxed": "maybe"}, "relaxed: must be true or false, not 'maybe'"),
        (ScanRequest, {"atoms": [1, 2], "isotopes": []}, "isotopes: must have named fields, not []"),
        (RankingOptions, {"want": 90}, "want: must be less than 1, not 90"),
        (RankingOptions, {"epsilon": "nan"}, "epsilon: must be a finite number, not 'nan'"),
        (RankingOptions, {"penalty": "bic"}, "penalty: must be 'tic' or 'aic', not 'bic'"),
        (FitOptions, {"terms": 10**7}, "terms: must be at most 1,000,000, not 10000000"),
        (FitOptions, {"atom_order": [1]}, "an atom order needs a symmetry"),
    ],
)
def test_a_fault_is_named_in_plain_words(model, given, message):
    with pytest.raises(InputError) as raised:
        validated(model, given)
    assert str(raised.value) == message
