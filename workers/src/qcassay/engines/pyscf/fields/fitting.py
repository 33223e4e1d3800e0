"""Coulomb and exchange matrices by density fitting: (μν|λσ) ≈ Σ_P B_Pμν B_Pλσ.

Exchange is most of an SCF's time. In single precision, and with B kept square, it is three times as fast and good to
about 1e-7 hartree in a Fock matrix, which is enough for every step but the last.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf import df, gto, lib

from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.shared_work import SharedWork, has_room_for

# Blocks of this many numbers stay in the processor's cache.
_BLOCK = 2**19


class DensityFit:
    """All matrices are over atomic orbitals. `omega` picks the kernel erf(ωr)/r, or 1/r if it is 0."""

    def __init__(self, molecule: gto.Mole, fitting_basis: dict[str, Any], shared: SharedWork) -> None:
        self._molecule, self._fitting_basis, self._shared = molecule, fitting_basis, shared
        self._rows = max(8, _BLOCK // molecule.nao**2)

    def tensor(self, omega: float = 0.0) -> df.DF:
        """PySCF keeps it in memory if it fits, and else on disk."""

        def build() -> df.DF:
            molecule = self._molecule.copy()
            molecule.omega = omega
            return df.DF(molecule, self._fitting_basis).build()

        return self._shared.once(("fit", self, omega), build)

    def coulomb(self, densities: Array) -> Array:
        packed = lib.pack_tril(densities * (2 - np.eye(densities.shape[-1])))
        return lib.unpack_tril(sum((packed @ block.T) @ block for block in self.tensor().loop(2 * self._rows)))

    def exchange(self, orbitals: Array, omega: float, is_rough: bool) -> Array:
        """Of the density C Cᵀ."""
        size = len(orbitals)
        exchange, transposed = np.zeros((size, size)), None
        for block in self._square_blocks(omega, is_rough) if orbitals.size else ():
            transposed = np.ascontiguousarray(orbitals.T, block.dtype) if transposed is None else transposed
            half = (transposed @ block).reshape(-1, size)
            exchange += half.T @ half
        return exchange

    def _square_blocks(self, omega: float, is_rough: bool) -> Iterator[Array]:
        tensor = self.tensor(omega)
        buffer = np.empty((self._rows, self._molecule.nao, self._molecule.nao))
        blocks = (lib.unpack_tril(block, out=buffer) for block in tensor.loop(self._rows))
        if not is_rough:
            return blocks

        def kept() -> list[Array] | None:
            fits = has_room_for(4 * tensor.get_naoaux() * self._molecule.nao**2)
            return [block.astype(np.float32) for block in blocks] if fits else None

        return iter(self._shared.once(("speed", self, omega), kept) or (block.astype(np.float32) for block in blocks))
