"""Model selection, PIP surfaces and their use: arrays in, frozen results out."""
