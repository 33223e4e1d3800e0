"""Dipole surfaces, which are fitted beside the energy."""
