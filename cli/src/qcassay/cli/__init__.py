"""The `qcassay` command: parses, calls, prints."""
