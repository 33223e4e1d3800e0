"""A package, so that a library that installs its own `tests` cannot stand in for it."""
