import pytest

from qcassay.core.readers.structures import read_structures
from qcassay.core.readers.training import read_training_data


@pytest.mark.parametrize("words", ["units=bohr", "unit=bohr", "units: Bohr", "coordinates in bohr"])
def test_a_comment_that_says_bohr_means_the_same_in_training_data_as_in_a_structure(tmp_path, words):
    path = tmp_path / "h2.xyz"
    path.write_text(f"2\nenergy=-1.1 {words}\nH 0 0 0\nH 0 0 1.4\n")
    assert read_training_data(path).coordinates_angstrom[0, 1, 2] == pytest.approx(0.740848)
    assert read_structures(path)[0].structure.xyz[1, 2] == pytest.approx(0.740848)
