"""One round of a learning loop. The job's file is the round's surface."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from qcassay.analysis.pes.learning import Before, first_geometries, next_round
from qcassay.analysis.pes.rounds import RoundOrder, RoundResult
from qcassay.analysis.pip import load
from qcassay.core.readers.training import read_training_data
from qcassay.workers.jobs import in_words


def run(options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]) -> object:
    order = TypeAdapter(RoundOrder).validate_python(options)
    data, before = read_training_data(inputs["data"]), None
    tell = in_words(progress)
    if order.labelled == 1:
        return RoundResult(None, first_geometries(data, order.learning, tell).round(6).tolist())
    if order.before:
        labels = data.take(slice(len(data) - order.new_frames, None))
        before = Before(load(inputs["surface"]), order.before, labels)
    surface, record, geometries = next_round(data, order.labelled, before, order.learning, tell)
    surface.save(output)
    return RoundResult(record, geometries.round(6).tolist())
