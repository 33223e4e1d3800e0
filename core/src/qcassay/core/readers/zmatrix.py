"""An atom's position from its bond length, angle and dihedral."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]

_COLLINEAR = 1e-6


def placed(anchors: Sequence[Vector], length: float = 0.0, angle: float = 0.0, dihedral: float = 0.0) -> Vector:
    """`anchors` are the up to three atoms that the row refers to, and the angles are in radians.

    The first atom is at the origin, the second along z from it, and the third in the xz plane.
    """
    if not anchors:
        return np.zeros(3)
    if not length > 0:
        raise ValueError(f"a bond length of {length:g} is not positive")
    if len(anchors) == 1:
        return anchors[0] + (0.0, 0.0, length)
    if (reach := np.linalg.norm(anchors[1] - anchors[0])) < _COLLINEAR:
        raise ValueError("the atoms that this row refers to coincide")
    axis = (anchors[1] - anchors[0]) / reach
    sideways = anchors[2] - anchors[1] if len(anchors) == 3 else np.eye(3)[np.abs(axis).argmin()]
    sideways = sideways - (sideways @ axis) * axis
    if (width := np.linalg.norm(sideways)) > _COLLINEAR:
        sideways /= width
    elif abs(np.sin(angle)) > _COLLINEAR:
        raise ValueError("the three atoms that this row refers to lie on a line, so they define no dihedral")
    around = np.cos(dihedral) * sideways + np.sin(dihedral) * np.cross(sideways, axis)
    return anchors[0] + length * (np.cos(angle) * axis + np.sin(angle) * around)
