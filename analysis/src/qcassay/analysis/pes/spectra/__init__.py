"""Vibrational spectra: by perturbation theory, from dynamics, and beside a measured one."""
