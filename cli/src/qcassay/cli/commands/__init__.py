"""One module for each command. Each imports its heavy parts inside the function, so that `--help` is quick."""
