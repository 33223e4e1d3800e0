from pathlib import Path

import numpy as np
import pytest

from qcassay.analysis.pip import fit
from qcassay.core.readers.training import read_training_data


@pytest.fixture(scope="session")
def water_file():
    return Path(__file__).parents[2] / "examples" / "water_frames.xyz"


@pytest.fixture(scope="session")
def water_data(water_file):
    return read_training_data(water_file)


@pytest.fixture(scope="session")
def water(water_data):
    return fit(water_data)


@pytest.fixture(scope="session")
def methane(shared_data):
    """The example of MSA, the paper's program."""
    return read_training_data(shared_data / "pes" / "Methane.zip").take(np.r_[2667:3000, 5667:6000, 8666:9000])
