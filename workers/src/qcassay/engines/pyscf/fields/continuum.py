"""The conductor-like polarisable continuum (C-PCM) on PySCF's cavity, with its integrals kept where they fit."""

from collections.abc import Iterable, Iterator

import numpy as np
from pyscf import df, gto, lib
from pyscf.solvent import pcm
from scipy.linalg import lu_factor, lu_solve

from qcassay.engines.arrays import Array
from qcassay.engines.pyscf.shared_work import has_room_for

_CHARGES_IN_BLOCK = 200


def cavity(molecule: gto.Mole, permittivity: float) -> pcm.PCM:
    model = pcm.PCM(molecule)
    model.eps = permittivity
    return model


class Continuum:
    """The surface's charges are q = −f S⁻¹ v for the solute's potential v, and the energy is ½ q·v."""

    def __init__(self, molecule: gto.Mole, permittivity: float) -> None:
        model = cavity(molecule, permittivity)
        model.build()
        self._molecule, self._surface, self._nuclear = molecule, model.surface, model.v_grids_n
        self._repulsion = lu_factor(pcm.get_D_S(model.surface, with_S=True, with_D=False)[1])
        self._screening = 1 - 1 / permittivity
        self._kept = list(self._evaluated()) if has_room_for(4 * len(self._nuclear) * molecule.nao**2) else None

    def __call__(self, densities: Array) -> tuple[Array, Array]:
        """Energies (batch,) and potentials (batch, n, n) of total densities over atomic orbitals."""
        packed = lib.pack_tril(densities * (2 - np.eye(densities.shape[-1])))
        potentials = self._nuclear - np.hstack([packed @ block for _, block in self._integrals()])
        charges = -self._screening * lu_solve(self._repulsion, potentials.T).T
        matrices = -sum(charges[:, part] @ block.T for part, block in self._integrals())
        return np.sum(charges * potentials, axis=1) / 2, lib.unpack_tril(matrices)

    def _integrals(self) -> Iterable[tuple[slice, Array]]:
        return self._kept or self._evaluated()

    def _evaluated(self) -> Iterator[tuple[slice, Array]]:
        """(pairs of functions, charges), in blocks."""
        for start in range(0, len(self._nuclear), _CHARGES_IN_BLOCK):
            part = slice(start, start + _CHARGES_IN_BLOCK)
            charges = gto.fakemol_for_charges(
                self._surface["grid_coords"][part], self._surface["charge_exp"][part] ** 2
            )
            yield part, df.incore.aux_e2(self._molecule, charges, aosym="s2ij")
