"""A Morse bond between each pair of atoms, with the constants of H2."""

import numpy as np

from qcassay.core.errors import InputError
from qcassay.methods import Engine, Model, Solution

DEPTH_HARTREE, LENGTH_ANGSTROM, STEEPNESS_PER_ANGSTROM = 0.1745, 0.741, 1.94


class Morse(Engine):
    examples = ("morse",)
    package = "qcassay-morse"
    install = "pip install qcassay-morse"

    def parse(self, name):
        return Model("morse") if name.stem == "morse" else None

    def check(self, model, structure):
        if structure.charge:
            raise InputError("morse is for neutral structures")

    def solve(self, structure, models, properties, files):
        arms = structure.xyz[:, None] - structure.xyz
        lengths = np.linalg.norm(arms, axis=2)
        np.fill_diagonal(lengths, np.inf)
        decay = np.exp(STEEPNESS_PER_ANGSTROM * (LENGTH_ANGSTROM - lengths))
        slopes = 2 * DEPTH_HARTREE * STEEPNESS_PER_ANGSTROM * decay * (1 - decay)
        yield Solution(
            energy_hartree=DEPTH_HARTREE * np.sum(decay * (decay - 2)) / 2,
            multiplicity=structure.multiplicity,
            gradient=lambda: np.einsum("ab,abx->ax", slopes / lengths, arms),
        )


ENGINE = Morse()
