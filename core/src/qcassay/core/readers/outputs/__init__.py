"""Outputs of ORCA, Gaussian, Psi4, Q-Chem and xtb.

cclib reads the atoms, gradients and most timings. It has no notion of the energy that a job asked for, and misses
double hybrids and failed convergence, so each program's lines for those are in `programs`.
"""
