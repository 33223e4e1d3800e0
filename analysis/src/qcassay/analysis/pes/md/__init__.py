"""Molecular dynamics: how trajectories start, how they run, and their files."""
