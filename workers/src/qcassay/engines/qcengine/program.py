"""Any program that QCEngine has a harness for, as an engine."""

import json
import re
import shutil
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from qcassay.core.calculation import Properties
from qcassay.core.environment import cores, memory_limit_mb
from qcassay.core.errors import CalculationError, InputError
from qcassay.core.structure import Structure, element_of, is_ghost
from qcassay.core.units import ANGSTROM_PER_BOHR, DEBYE_PER_E_BOHR
from qcassay.engines.likely_spins import likely_multiplicities
from qcassay.engines.pyscf.basis import BasisSet, parse_basis
from qcassay.engines.pyscf.costs import estimated_cost
from qcassay.engines.pyscf.settings import SEARCH_BASIS
from qcassay.engines.pyscf.specification import Specification, parse_level
from qcassay.methods import Cost, Engine, MethodName, Model, Solution
from qcassay.methods.engine import Files

Json = dict[str, Any]

# A program treats its memory setting as a target, and its interpreter needs some more.
_SHARE_OF_MEMORY = 0.6
_START_UP = Cost(cpu_seconds=2, memory_mb=500)


class Program(Engine):
    """A subclass names the `program`, as QCEngine and the PATH know it, and gives its `keywords`.

    QCEngine is run from the program's own environment, since its harnesses may import the program's Python modules.
    """

    program: str
    has_basis = True
    extras: Json = {}  # noqa: RUF012

    @abstractmethod
    def keywords(self, model: Model, structure: Structure, driver: str) -> Json: ...

    def dipole_e_bohr(self, model: Model, structure: Structure, result: Json) -> Sequence[float] | None:
        """`result` is the QCSchema output for the energy. None where the program has no dipole for this model."""
        return None

    def parse(self, name: MethodName) -> Model | None:
        if name.program != self.program or name.basis == "":
            return None
        # The level reaches the program as it is, so it must be no more than a name.
        if not re.fullmatch(r"[a-z0-9][a-z0-9()-]*", level := name.level.replace("ω", "w")):
            raise InputError(f"{name.level!r} is not the name of a method")
        if name.basis is None and not level.endswith("3c"):
            return None
        stem = f"{self.program}:{level}" + (f"/{parse_basis(name.basis)}" if name.basis else "")
        return Model(stem, name.modifiers, properties=frozenset({"gradient", "dipole"}))

    def check(self, model: Model, structure: Structure) -> None:
        if basis := model.parts_of_name.basis:
            BasisSet(basis).require(structure)

    def energy_zero(self, model: Model, symbol: str) -> str | None:
        return BasisSet(basis).energy_zero(symbol) if (basis := model.parts_of_name.basis) else None

    def cost(self, model: Model, structure: Structure) -> Cost:
        """As our own calculation would cost, or one of MP2 where we have no such method."""
        name = model.parts_of_name
        try:
            level = parse_level(name.level)
        except InputError:
            level = parse_level("mp2")
        basis = BasisSet(name.basis or SEARCH_BASIS)
        own = estimated_cost(Specification(level, basis, "exact" not in model.modifiers, solvent=None), structure)
        return Cost(own.cpu_seconds + _START_UP.cpu_seconds, own.memory_mb + _START_UP.memory_mb)

    def found(self) -> str | None:
        path = shutil.which(self.program)
        return _version(path) if path and self._qcengine() else None

    def solve(
        self, structure: Structure, models: Sequence[Model], properties: Properties, files: Files
    ) -> Iterator[Solution]:
        (model,) = models
        driver = "gradient" if "gradient" in properties else "energy"
        spins = [replace(structure, multiplicity=each) for each in likely_multiplicities(structure)]
        if structure.electrons == 0:
            # Programs refuse bare nuclei, which reactions with a proton need.
            yield _bare_nuclei(structure)
            return
        results = {state: self.run(model, state, driver) for state in spins}
        state, result = min(results.items(), key=lambda pair: pair[1]["properties"]["return_energy"])
        dipole = self.dipole_e_bohr(model, state, result) if "dipole" in properties else None
        yield Solution(
            result["properties"]["return_energy"],
            state.multiplicity,
            gradient=lambda: np.divide(result["return_result"], ANGSTROM_PER_BOHR),
            dipole=None if dipole is None else lambda: np.multiply(dipole, DEBYE_PER_E_BOHR),
            provenance={
                "engine": "{creator} {version}".format_map(result["provenance"]),
                "keywords": self.keywords(model, state, driver),
            },
        )

    def run(self, model: Model, structure: Structure, driver: str) -> Json:
        """The QCSchema output, or a `CalculationError` with the program's own words."""
        name = model.parts_of_name
        request = {
            "molecule": _molecule(structure),
            "driver": driver,
            "model": {"method": name.level, "basis": name.basis},
            "keywords": self.keywords(model, structure, driver),
            "extras": self.extras,
            "protocols": {"stdout": False},
        }
        memory_gib = _SHARE_OF_MEMORY * memory_limit_mb() / 1024
        command = [str(self._qcengine()), "run", self.program, "-", f"--ncores={cores()}", f"--memory={memory_gib:.2f}"]
        with tempfile.TemporaryDirectory(prefix="qcassay-") as scratch:
            ended = subprocess.run(
                [*command, f"--scratch-directory={scratch}"],
                input=json.dumps(request),
                capture_output=True,
                text=True,
                cwd=scratch,
            )
        if ended.returncode:
            raise CalculationError(f"{self.program} died: {_last_words(ended.stderr)}")
        result = json.loads(ended.stdout.splitlines()[-1])
        if not result["success"]:
            raise CalculationError(f"{self.program}: {_last_words(result['error']['error_message'])}")
        return result

    def _qcengine(self) -> str | None:
        beside = Path(shutil.which(self.program) or "").resolve().parent
        return shutil.which("qcengine", path=beside) or shutil.which("qcengine")


def _molecule(structure: Structure) -> Json:
    """Fixed in space, so that gradients and dipoles come in the structure's own frame."""
    return {
        "symbols": [element_of(symbol) for symbol in structure.symbols],
        "real": [not is_ghost(symbol) for symbol in structure.symbols],
        "geometry": (structure.xyz / ANGSTROM_PER_BOHR).ravel().tolist(),
        "molecular_charge": structure.charge,
        "molecular_multiplicity": structure.multiplicity,
        "fix_com": True,
        "fix_orientation": True,
        "fix_symmetry": "c1",
    }


def _bare_nuclei(structure: Structure) -> Solution:
    if len(structure.symbols) > 1:
        raise CalculationError("the structure has no electrons")
    dipole = structure.charge * structure.xyz[0] / ANGSTROM_PER_BOHR * DEBYE_PER_E_BOHR
    return Solution(0.0, 1, gradient=lambda: np.zeros(3), dipole=lambda: dipole)


def _last_words(text: str) -> str:
    """A traceback says what matters after its last frame."""
    lines = text.strip().splitlines()
    last_frame = max((number for number, line in enumerate(lines) if line.startswith("  File ")), default=-1)
    return " ".join(line for line in lines[last_frame + 1 :] if line and not line.startswith("    "))[-500:]


@cache
def _version(path: str) -> str | None:
    ended = subprocess.run([path, "--version"], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    return None if ended.returncode else ended.stdout.strip()
