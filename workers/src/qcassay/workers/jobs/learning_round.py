"""One round of a learning loop. The job's file is the round's surface."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from qcassay.analysis.pes.learning import Before, Round, next_round
from qcassay.analysis.pes.options import LearningOptions
from qcassay.analysis.pip import load
from qcassay.core.readers.training import read_training_data


def run(options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]) -> object:
    data, before = read_training_data(inputs["data"]), None
    if options["before"]:
        labels = data.take(slice(len(data) - options["new_frames"], None))
        before = Before(load(inputs["surface"]), Round(**options["before"]), labels)
    surface, record, geometries = next_round(data, options["labelled"], before, LearningOptions(**options["learning"]))
    surface.save(output)
    return {"round": record, "geometries": geometries.round(6)}
