"""Runs every benchmark, or those named, and prints a table for each."""

import importlib
import pkgutil
import subprocess
import sys

import benchmarks
from benchmarks.report import argument_parser

modules = (module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name != "__main__")
subjects = [name for name in modules if hasattr(importlib.import_module(f"benchmarks.{name}"), "measure")]

parser = argument_parser()
parser.add_argument("subjects", nargs="*", metavar="SUBJECT", help=f"any of {', '.join(subjects)}")
arguments = parser.parse_args()
if unknown := [subject for subject in arguments.subjects if subject not in subjects]:
    parser.error(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(subjects)}")
for subject in arguments.subjects or subjects:
    print(f"\n## {subject}\n", flush=True)
    # A process for each, so that one's threads and peak memory do not count for the next.
    data = ["--data", str(arguments.data)] if arguments.data else []
    subprocess.run([sys.executable, "-m", f"benchmarks.{subject}", *data], check=True)
