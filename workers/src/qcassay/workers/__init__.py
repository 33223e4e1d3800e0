"""Engines, the ground-state search, flags and the worker daemon."""
