"""A fitted surface."""

from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from qcassay.analysis.pip.dipole.surface import DipoleSurface
from qcassay.analysis.pip.estimate import GROWTH_ANGSTROM, ErrorEstimate
from qcassay.analysis.pip.fitting.weights import energy_weights
from qcassay.analysis.pip.kernel.definition import Definition
from qcassay.analysis.pip.kernel.evaluation import Kernel
from qcassay.analysis.pip.report import Comparison, Errors, FitReport, Summary, compare
from qcassay.analysis.potential import Domain
from qcassay.analysis.potential.distances import Floats, distances
from qcassay.core.errors import InputError
from qcassay.core.structure import Structure, as_vectors, hill_formula
from qcassay.core.tabular import Tabular
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE

if TYPE_CHECKING:
    from qcassay.analysis.potential.method import MethodPotential

File = str | PathLike[str] | IO[bytes]

_DOUBLE = np.dtype(np.float64)


@dataclass(frozen=True, eq=False)
class Surface(Tabular):
    """Geometries are (atoms, 3) or (n, atoms, 3), in ångström and in the order of `symbols`.

    One geometry gives a float, and a batch an array. A batch is several times as fast for each geometry.
    With a `base`, the surface is the sum of that method and the polynomial.
    """

    symbols: tuple[str, ...]
    charge: int
    multiplicity: int | None
    definition: Definition
    domain: Domain
    delta_hartree: float | None
    report: FitReport
    estimate: ErrorEstimate | None = None
    base: str | None = None
    dipole_surface: DipoleSurface | None = None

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
            by_energy=report.by_energy,
            prior=report.prior,
            base=self.base,
            dipole_rmse_debye=report.dipole_rmse_debye,
        )

    @property
    def gradient_noise(self) -> float:
        return self._base.gradient_noise if self._base else 0.0

    def energy(self, xyz: ArrayLike) -> Any:
        """In hartree."""
        xyz = self._checked(xyz)
        own = self.kernel.one(xyz)[0] if xyz.ndim == 2 else self.kernel.batch(xyz, with_gradients=False)[0]
        return own + self._base.energy(xyz) if self._base else own

    def energy_and_gradient(self, xyz: ArrayLike) -> tuple[Any, Floats]:
        """In hartree and hartree/ångström."""
        xyz = np.ascontiguousarray(xyz, _DOUBLE)
        kernel = self.kernel
        own = kernel.one(xyz) if xyz.shape == kernel.shape else kernel.batch(self._checked(xyz), with_gradients=True)
        if self._base is None:
            return own
        energy, gradient = self._base.energy_and_gradient(xyz)
        return own[0] + energy, own[1] + gradient

    def dipole(self, xyz: ArrayLike) -> Floats:
        """In debye, about the origin: three numbers for each geometry."""
        if self.dipole_surface is None:
            raise InputError("this surface has no dipole, since the data that it was fitted to had none")
        xyz = self._checked(xyz)
        return self.dipole_surface(xyz.reshape(-1, *self.kernel.shape)).reshape(*xyz.shape[:-2], 3)

    def error_bound(self, xyz: ArrayLike) -> Any:
        """In hartree: an estimate that the energy's error stays under for nine geometries in ten."""
        if self.estimate is None:
            raise InputError("only a default fit with held-out frames has an error estimate, and this surface has none")
        r = distances(self._checked(xyz))
        return self.estimate(self.definition.variables(r.reshape(-1, r.shape[-1]))[0]).reshape(r.shape[:-1])[()]

    def outside(self, xyz: ArrayLike) -> Any:
        """Zero where the surface is trusted, and otherwise how many ångströms the geometry lies beyond the data.

        That is how far its worst pair lies outside the training distances, or the distance over which the error
        estimate grows to its value here, if that is more.
        """
        r, seen, guard = distances(self._checked(xyz)), self.domain, self.definition.guard
        excess = np.maximum(seen.shortest_angstrom - r, r - seen.longest_angstrom).max(axis=-1, initial=0.0)
        if self.estimate is None:
            return excess
        grown = GROWTH_ANGSTROM * np.log(np.maximum(self.error_bound(xyz) / self.estimate.tolerance_hartree, 1))
        trusted = (grown == 0) & ((guard.inner <= r) & (r <= guard.outer)).all(axis=-1)
        return np.where(trusted, 0.0, np.maximum(excess, grown))[()]

    def errors(self, data: TrainingData) -> Errors:
        return self.compared(data).errors(self.weights(data))

    def compared(self, data: TrainingData) -> Comparison:
        self.check_species(data)
        if not len(data):
            raise InputError("the data have no frames")
        return compare(self._evaluate, data)

    def weights(self, data: TrainingData) -> Floats:
        """Those that the fit would have given these frames."""
        return energy_weights(data.energies_hartree, self.domain.lowest_hartree, self.delta_hartree)

    def check_species(self, data: TrainingData) -> None:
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

    def save(self, file: File) -> None:
        from qcassay.analysis.pip.file import save

        save(self, file)

    @cached_property
    def _base(self) -> "MethodPotential | None":
        if self.base is None:
            return None
        from qcassay.analysis.potential.method import MethodPotential

        lowest = as_vectors(self.domain.lowest_frame_angstrom)
        return MethodPotential(self.base, Structure(self.symbols, lowest, self.charge, self.multiplicity))

    def _evaluate(self, xyz: Floats, with_gradients: bool) -> tuple[Floats, Floats]:
        return self.energy_and_gradient(xyz) if with_gradients else (self.energy(xyz), np.empty((len(xyz), 0, 3)))

    def _checked(self, xyz: ArrayLike) -> Floats:
        xyz = np.ascontiguousarray(xyz, _DOUBLE)
        if xyz.shape[-2:] != self.kernel.shape or xyz.ndim > 3:
            atoms = len(self.symbols)
            raise InputError(f"coordinates of shape {xyz.shape}; this surface takes ({atoms}, 3) or (n, {atoms}, 3)")
        return xyz
