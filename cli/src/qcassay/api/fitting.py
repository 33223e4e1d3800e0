"""Fitting a surface in this process."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from qcassay.analysis import pip
from qcassay.api.inputs import FilePath, as_extended_xyz, warn
from qcassay.core.readers.training import DataConventions, read_training_data
from qcassay.core.training import TrainingData
from qcassay.core.validation import validated_among

if TYPE_CHECKING:
    from ase import Atoms


def fit(data: "FilePath | Iterable[Atoms] | TrainingData", **options: Any) -> "pip.Surface":
    """A surface for one molecule, as `qcassay pip fit` makes it. ASE's `Atoms` must carry their energies.

    `options` are those of `FitOptions` and, for a file or `Atoms`, of `DataConventions`.
    """
    chosen, conventions = validated_among((pip.FitOptions, DataConventions), options)
    if isinstance(data, str | os.PathLike):
        data = read_training_data(os.fspath(data), conventions)
    elif not isinstance(data, TrainingData):
        with as_extended_xyz(data) as path:
            data = read_training_data(path, conventions)
    surface = pip.fit(data, chosen)
    for doubt in surface.report.doubts:
        warn(doubt)
    return surface
