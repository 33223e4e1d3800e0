"""Other people's force fields and machine-learned potentials, through their ASE calculators."""

from qcassay.engines.ase.adapter import AseEngine

__all__ = ["AseEngine"]
