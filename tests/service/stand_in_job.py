"""A job that holds some memory, and goes on until a file appears."""

import os
import time
from pathlib import Path


def run(kind, options, inputs, output):
    held = b"x" * (options.get("megabytes", 0) * 2**20)
    Path(options["until"]).with_suffix(f".{os.getpid()}").touch()
    while not Path(options["until"]).exists():
        time.sleep(0.02)
    return len(held)
