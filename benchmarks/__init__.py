"""Speed and accuracy, each beside its peer or baseline. `python -m benchmarks` prints the table of the docs."""
