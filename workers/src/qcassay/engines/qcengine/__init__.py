"""Outside programs, through QCEngine. `psi4:mp2/def2-svp` is that method, run by Psi4."""

from qcassay.engines.qcengine.program import Program

__all__ = ["Program"]
