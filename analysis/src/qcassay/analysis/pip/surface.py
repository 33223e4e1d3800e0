"""A fitted surface."""

from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.pip.fitting.design import Weights
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.pip.report import Comparison, Errors, FitReport, Summary
from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.core.errors import InputError
from qcassay.core.structure import hill_formula
from qcassay.core.tabular import Tabular
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE

File = str | PathLike[str] | IO[bytes]

_DOUBLE = np.dtype(np.float64)


@dataclass(frozen=True, eq=False)
class Surface(Tabular):
    """Geometries are (atoms, 3) or (n, atoms, 3), in ångström and in the order of `symbols`.

    One geometry gives a float, and a batch an array. A batch is several times as fast for each geometry.
    """

    symbols: tuple[str, ...]
    charge: int
    multiplicity: int | None
    definition: Definition
    domain: Domain
    delta_hartree: float | None
    report: FitReport

    def columns(self) -> dict[str, list[Any]]:
        """Its errors, on the training frames and on those that were held out."""
        sets = {"training": self.report.training, "validation": self.report.validation}
        rows = [{"data": name} | asdict(errors) for name, errors in sets.items() if errors]
        return {name: [row[name] for row in rows] for name in rows[0]}

    @cached_property
    def kernel(self) -> Kernel:
        return Kernel(self.definition)

    @property
    def summary(self) -> Summary:
        report, seen = self.report, self.domain
        return Summary(
            formula=hill_formula(self.symbols),
            symbols=self.symbols,
            charge=self.charge,
            multiplicity=self.multiplicity,
            symmetry=seen.symmetry.description,
            symmetry_order=seen.symmetry.order,
            terms=report.terms,
            ridge=report.ridge,
            energy_span_cm1=(seen.highest_hartree - seen.lowest_hartree) * CM1_PER_HARTREE,
            training=report.training,
            validation=report.validation,
            choices=report.choices,
        )

    @property
    def gradient_noise(self) -> float:
        return 0.0

    def energy(self, xyz: ArrayLike) -> Any:
        """In hartree."""
        xyz = self._checked(xyz)
        return self.kernel.one(xyz)[0] if xyz.ndim == 2 else self.kernel.batch(xyz, with_gradients=False)[0]

    def energy_and_gradient(self, xyz: ArrayLike) -> tuple[Any, Floats]:
        """In hartree and hartree/ångström."""
        xyz = np.ascontiguousarray(xyz, _DOUBLE)
        kernel = self.kernel
        if xyz.shape == kernel.shape:
            return kernel.one(xyz)
        return kernel.batch(self._checked(xyz), with_gradients=True)

    def outside(self, xyz: ArrayLike) -> Any:
        """The ångströms by which the worst pair lies outside the training distances, or zero."""
        r, seen = distances(self._checked(xyz)), self.domain
        return np.maximum(seen.shortest_angstrom - r, r - seen.longest_angstrom).max(axis=-1, initial=0.0)

    def errors(self, data: TrainingData) -> Errors:
        if data.symbols != self.symbols:
            raise InputError(
                f"the data's atoms are {' '.join(data.symbols)}, but the surface's are {' '.join(self.symbols)}"
            )
        if data.charge != self.charge:
            raise InputError(f"the data have charge {data.charge}, but the surface has charge {self.charge}")
        if data.multiplicity and self.multiplicity and data.multiplicity != self.multiplicity:
            raise InputError(
                f"the data have multiplicity {data.multiplicity}, but the surface has multiplicity {self.multiplicity}"
            )
        if not len(data):
            raise InputError("the data have no frames")
        weights = Weights(self.domain.lowest_hartree, self.delta_hartree, np.ones(len(self.symbols)))
        return compare(self.kernel, data).errors(weights.of_frames(data.energies_hartree))

    def save(self, file: File) -> None:
        from qcassay.analysis.pip.file import save

        save(self, file)

    def _checked(self, xyz: ArrayLike) -> Floats:
        xyz = np.ascontiguousarray(xyz, _DOUBLE)
        if xyz.shape[-2:] != self.kernel.shape or xyz.ndim > 3:
            atoms = len(self.symbols)
            raise InputError(f"coordinates of shape {xyz.shape}; this surface takes ({atoms}, 3) or (n, {atoms}, 3)")
        return xyz


def compare(kernel: Kernel, data: TrainingData) -> Comparison:
    xyz = np.ascontiguousarray(data.coordinates_angstrom, np.float64)
    energies, gradients = kernel.batch(xyz, with_gradients=bool(data.has_gradient.any()))
    return Comparison(data, energies, gradients[data.has_gradient])
