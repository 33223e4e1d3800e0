"""The project's words as types, with units, errors and file readers."""
