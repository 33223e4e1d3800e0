"""Relaxes some of a study's structures. The job's file has where each ended."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from qcassay.analysis.relaxation.descent import relax
from qcassay.core.jsonable import to_json
from qcassay.core.structure import Structure
from qcassay.methods import parse_method
from qcassay.methods.registry import installed


def run(options: dict[str, Any], inputs: Mapping[str, Path], output: Path, progress: Callable[[str], None]) -> object:
    """Beside the `structures`, the inputs are the method's own files."""
    method = parse_method(options["method"])
    installed().require(method.engine)
    structures = TypeAdapter(dict[str, Structure]).validate_json(inputs["structures"].read_bytes())
    ends = {}
    for name, structure in structures.items():
        progress(f"relaxing {name}")
        ends[name] = relax(structure, method, inputs)
    output.write_bytes(to_json(ends))
    return len(ends)
