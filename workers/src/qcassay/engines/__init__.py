"""An adapter for each engine. Only this package, and the entry points in pyproject.toml, name one."""
