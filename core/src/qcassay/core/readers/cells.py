"""A molecule in a periodic box, as plane-wave programs and force fields keep one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Images this far away neither overlap nor attract noticeably.
VACUUM_ANGSTROM = 15.0

PERIODIC = "the structure is periodic, and only finite molecules and clusters can be computed"
IN_A_BOX = f"the atoms are read as a finite molecule, since their periodic images are over {VACUUM_ANGSTROM:g} Å away"


def out_of_box(positions: ArrayLike, cell: ArrayLike, periodic: ArrayLike = (True,) * 3) -> NDArray[np.float64]:
    """The positions as one finite molecule, made whole where it is wrapped around the cell. Lengths are in ångström.

    The rows of `cell` are its vectors. Along each periodic one, an empty slab must part the atoms from their images.
    """
    xyz = np.asarray(positions, dtype=float)
    vectors = np.asarray(cell, dtype=float)[np.asarray(periodic)]
    if not (np.isfinite(vectors).all() and np.linalg.det(vectors @ vectors.T) > 0):
        raise ValueError(PERIODIC)
    reciprocal = np.linalg.solve(vectors @ vectors.T, vectors).T
    fractions = xyz @ reciprocal
    ordered = np.sort(fractions % 1, axis=0)
    gaps = np.diff(ordered, axis=0, append=ordered[:1] + 1)
    vacuum = (gaps.max(axis=0) / np.linalg.norm(reciprocal, axis=0)).min()
    if vacuum <= VACUUM_ANGSTROM:
        raise ValueError(f"{PERIODIC}: {vacuum:.1f} Å of vacuum part it from its images, not {VACUUM_ANGSTROM:g}")
    middle_of_gap = (ordered + gaps / 2)[gaps.argmax(axis=0), range(len(vectors))]
    images = np.floor(fractions - middle_of_gap)
    return xyz - (images - images[0]) @ vectors
