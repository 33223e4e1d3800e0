"""How each program says what it was asked for, what it found, and that it failed."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from qcassay.core.errors import InputError
from qcassay.core.readers.geometry import number

NUMBER = r"(-?\d+\.\d+(?:[DE][-+]\d+)?)"

_BANNER_CHARACTERS = 30_000
_NO_CONVERGED_SCF = "the SCF did not converge"
_NO_CONVERGED_GEOMETRY = "the geometry optimisation did not converge"
_NO_CONVERGED_AMPLITUDES = "the coupled-cluster equations did not converge"


def last(pattern: str, text: str) -> str | None:
    """The group of the last match, in any letter case."""
    return next(reversed(re.findall(pattern, text, re.MULTILINE | re.IGNORECASE)), None)


class Program:
    """The attributes but `name` and `parser` are regular expressions. `parser` is the name of cclib's class.

    Each of `totals` is a line with a total energy. A job prints the energy that it was asked for after those that it
    builds on, so the last one counts. `displaced` starts a finite difference, whose geometries are not the job's own.
    `faults` are failures that the program may run on from, or jobs that give no one energy, each with its cause.
    """

    name: ClassVar[str]
    parser: ClassVar[str]
    banner: ClassVar[str]
    job_start: ClassVar[str]
    job_end: ClassVar[str]
    totals: ClassVar[tuple[str, ...]]
    gradient: ClassVar[str] = "(?!)"
    displaced: ClassVar[str] = "(?!)"
    faults: ClassVar[dict[str, str]]
    prints_forces: ClassVar[bool] = False

    def __init__(self, text: str) -> None:
        self.text = text

    def failure(self) -> str | None:
        for pattern, cause in self.faults.items():
            if re.search(pattern, self.text, re.MULTILINE):
                return cause
        last_job = re.split(self.job_start, self.text, flags=re.MULTILINE)[-1]
        return None if re.search(self.job_end, last_job) else "the job crashed, or the file is cut short"

    def undisplaced(self) -> str:
        """The text up to any finite difference that ends the job."""
        if not (found := re.search(self.displaced, self.text)):
            return self.text
        return self.text[: found.start()]

    def for_cclib(self, text: str) -> str:
        return text

    def energies_hartree(self, text: str) -> dict[int, float]:
        """By their places in the text, in order."""
        lines = re.finditer("|".join(self.total_lines()), text, re.MULTILINE)
        return {line.start(): number(line[line.lastindex or 0]) for line in lines}

    def total_lines(self) -> tuple[str, ...]:
        return self.totals

    def level(self) -> str | None:
        """The method as the input names it, with its dispersion correction and without its basis."""
        raise NotImplementedError

    def basis(self, metadata: Mapping[str, Any]) -> str | None:
        return metadata.get("basis_set")

    def solvent(self, metadata: Mapping[str, Any]) -> str | None:
        return metadata.get("solvent_name") or metadata.get("solvent_model")

    def cpu_seconds(self, metadata: Mapping[str, Any]) -> float | None:
        return sum(time.total_seconds() for time in metadata.get("cpu_time", ())) or None


# The parts by which the name of a method is told from a job's other keywords.
_METHOD_WORD = re.compile(
    r"^(?:r|u|ro)?hf$|lyp|pbe|p86|pw|tpss|scan|b97|m0[568]|m1[15]|mn1[25]|n12|lda|vwn|bmk|hse|apf|sogga|hcth|-3c$"
    r"|xtb|gfn|am1|pm[367]|mndo|mp[2-5]|ccs?d|cisd|cepa|casscf|nevpt"
)


def _method_among(words: list[str]) -> str | None:
    """The spin treatment may differ from one species to the next, so it is no part of the name."""
    named = [word for word in words if _METHOD_WORD.search(word) and "cc-p" not in word]
    correlated = [word for word in named if not re.fullmatch("(r|u|ro)?hf", word)]
    return re.sub(r"^(?:ro|r|u)(?!2scan|ev|i-|pbe$|scan)", "", (correlated or named)[0]) if named else None


def _joined(*parts: str | None) -> str | None:
    return "-".join(filter(None, parts)) if parts[0] else None


class Orca(Program):
    name = "orca"
    parser = "ORCA"
    banner = job_start = r"\* O   R   C   A \*"
    job_end = "ORCA TERMINATED NORMALLY"
    totals = (rf"^FINAL SINGLE POINT ENERGY +{NUMBER}",)
    gradient = "^(?:CARTESIAN GRADIENT|The final MP2 gradient)"
    faults: ClassVar = {
        "SCF NOT CONVERGED|SCF not fully converged|Wavefunction not fully converged": _NO_CONVERGED_SCF,
        "The optimization did not converge": _NO_CONVERGED_GEOMETRY,
        "Coupled-Pair iterations have NOT converged": _NO_CONVERGED_AMPLITUDES,
    }

    def level(self) -> str | None:
        last_job = re.split(r"(?im)^\| *\d+> *\$new_job", self.text)[-1]
        words = " ".join(re.findall(r"(?m)^\| *\d+> *!([^#\n]*)", last_job)).lower().split()
        dispersion = next((word for word in words if re.fullmatch("d2|d3|d3bj|d3zero|d4|nl|scnl", word)), None)
        in_block = last(r"^\| *\d+>.*\bfunctional +(\S+)", last_job)
        return _joined(_method_among([word for word in words if "/" not in word]) or in_block or "hf", dispersion)


class Gaussian(Program):
    name = "gaussian"
    parser = "Gaussian"
    banner = "Entering Gaussian System|Gaussian, Inc."
    job_start = r"^ -+\n #"
    job_end = "Normal termination of Gaussian"
    totals = (
        rf"^ SCF Done: +E\(\S+\) = +{NUMBER}",
        rf"\bEUMP[23] ?= *{NUMBER}",
        rf"^ E2\(\S+\) = +\S+ E\(\S+\) = +{NUMBER}",
        rf"\bUMP4\(SDT?Q\)= *{NUMBER}",
        rf"^ Wavefunction amplitudes converged. E\(Corr\)= *{NUMBER}",
        rf"^ (?:CCSD|QCISD)\(T\)= +{NUMBER}",
        rf"^ Total Energy, E\(\S+\) = *{NUMBER}",
    )
    gradient = r"Forces \(Hartrees/Bohr\)"
    faults: ClassVar = {
        "Convergence failure -- run terminated|Convergence failure; proceeding": _NO_CONVERGED_SCF,
        "Optimization stopped": _NO_CONVERGED_GEOMETRY,
        "Error termination": "the job ended with an error",
        r"Counterpoise corrected energy|ONIOM: extrapolated|^ \S+ ?\(0 K\)=": "a composite job has no one total energy",
    }
    prints_forces = True

    def level(self) -> str | None:
        # A route is wrapped at a fixed column, even within a word.
        route = (last(r"^ -+\n( #.*\n(?: .*\n)*?) -+$", self.text) or "").lower().replace("\n ", "")
        words = [word.partition("/")[0] for word in re.sub(r"^ #[pnt]?(?= )|^ #", "", route).split()]
        method = _method_among([re.sub(r"[=(](?:full|fc)\)?$", "", word) for word in words])
        # The route of a job's second step repeats the method, but not its dispersion.
        dispersion = last(r"emp\w*[=(]+g(d\w+)", route if "allcheck" not in route else self.text.replace("\n ", ""))
        return _joined(method or "hf", dispersion and dispersion.lower())

    def solvent(self, metadata: Mapping[str, Any]) -> str | None:
        return last(r"^ Solvent +: (\S+?),", self.text) or super().solvent(metadata)


class Psi4(Program):
    name = "psi4"
    parser = "Psi4"
    banner = job_start = "Psi4: An Open-Source Ab Initio"
    job_end = "Psi4 exiting successfully"
    gradient = "^ +-Total [Gg]radient:"
    faults: ClassVar = {
        "Could not converge SCF|wave function did not converge|Energy did not converge": _NO_CONVERGED_SCF,
        "Could not converge geometry optimization|Optimization failed": _NO_CONVERGED_GEOMETRY,
        r"Wave function not converged|Lambda not converged": _NO_CONVERGED_AMPLITUDES,
        "N-Body|SAPT Results": "an interaction energy is no total energy",
    }
    _CALL = r"""^[^#\n]*\b(?:energy|opt|optimize|gradient|freq|frequency|frequencies|hessian|prop\w*)\( *['"]([^'"]+)"""

    def level(self) -> str | None:
        asked = last(self._CALL, self.text)
        return asked and re.sub("^scf$", "hf", asked.lower().partition("/")[0])

    def total_lines(self) -> tuple[str, ...]:
        """Psi4 also prints the energies of methods that were not asked for, such as SCS-MP2 after MP2."""
        level = self.level() or ""
        if "==> CBS <==" in self.text:
            return (rf"^ +total +CBS +{NUMBER}",)
        if "Final double-hybrid" in self.text:
            return (rf"@Final double-hybrid DFT total energy = +{NUMBER}",)
        if level == "hf" or (level and re.search(r"@(?:DF-)?[RU]KS Final", self.text)):
            return (rf"^ +Total Energy = +{NUMBER}$",)
        named = rf"(?i:^[ \t*!]*(?:DF-|CD-)?{re.escape(level)} total energy(?: \(a\.u\.\))? *[=:]) *{NUMBER}"
        return (named, rf"^\t Total Energy += +{NUMBER} \[Eh\]") if level == "mp2" else (named,)

    def undisplaced(self) -> str:
        """A finite difference computes the job's own geometry first."""
        starts = [found.end() for found in re.finditer("Using finite-differences of", self.text)]
        after = self.text[starts[-1] :] if starts else ""
        later_jobs = list(re.finditer(r"^ +@(?:DF-)?\w+ Final Energy", after, re.MULTILINE))[1:]
        if not later_jobs:
            return self.text
        return self.text[: starts[-1] + after.rfind("==> Geometry <==", 0, later_jobs[0].start())]

    def for_cclib(self, text: str) -> str:
        """It stops at the revision of a build that had none, such as conda-forge's, and skips a finite difference."""
        return re.sub("Git: Rev .*|Using finite-differences of", "", text)

    def solvent(self, metadata: Mapping[str, Any]) -> str | None:
        return last(r"^ *(?:set +)?(?:ddx_)?solvent[ =]+(\w+)", self.text)

    def cpu_seconds(self, metadata: Mapping[str, Any]) -> float | None:
        """The running total, which each module prints as it ends."""
        total = last(r"^Total time:\n\tuser time += +(\S+ seconds.*\n\tsystem time += +\S+)", self.text)
        return sum(map(float, (total.split()[0], total.split()[-1]))) or None if total else None


class QChem(Program):
    name = "qchem"
    parser = "QChem"
    banner = "A Quantum Leap Into The Future Of Chemistry"
    job_start = "^User input:"
    job_end = "Thank you very much for using Q-Chem"
    totals = (
        rf"^ Total energy(?: in the final basis set)? = +{NUMBER}",
        rf"^ +(?:RI-?)?(?:MP[234]|MP4SDQ|CCSD|CCSD\(T\)|QCISD|QCISD\(T\)) +(?i:total energy|energy) *= *{NUMBER}",
        rf"G-S\(liq\) +free energy of system +{NUMBER}",
        rf"^ Total Free Energy \(H0 \+ V/2 \+ non-elec\) += +{NUMBER}",
    )
    gradient = "Full Analytical Gradient|Gradient of SCF Energy|Gradient of MP2 Energy"
    displaced = "Finite difference step"
    faults: ClassVar = {
        "SCF failed to converge|Convergence failure": _NO_CONVERGED_SCF,
        "MAXIMUM OPTIMIZATION CYCLES REACHED": _NO_CONVERGED_GEOMETRY,
        "Q-Chem fatal error": "the job ended with an error",
    }

    def level(self) -> str | None:
        last_job = re.split(self.job_start, self.text, flags=re.MULTILINE)[-1].lower()
        method, exchange, correlation, dispersion = (
            last(rf"^ *{key}[ \t=]+(\S+) *(?:!.*)?$", last_job.partition("standard nuclear")[0])
            for key in ("method", "exchange", "correlation", "dft_d")
        )
        parts = [correlation] if exchange in (None, "hf") and correlation else [exchange, correlation]
        return _joined(*([method] if method else parts), dispersion and dispersion.replace("_", ""))


class Xtb(Program):
    name = "xtb"
    parser = "XTB"
    banner = job_start = r"\|  +x T B  +\|"
    job_end = r"\* finished run on"
    totals = (rf"\| TOTAL ENERGY +{NUMBER} Eh",)
    faults: ClassVar = {
        "convergence criteria cannot be satisfied": _NO_CONVERGED_SCF,
        "FAILED TO CONVERGE GEOMETRY": _NO_CONVERGED_GEOMETRY,
    }

    def level(self) -> str | None:
        spaced = last(r"\| +(G F N (?:\d|- F F))", self.text)
        return spaced and spaced.replace(" ", "").lower()

    def solvent(self, metadata: Mapping[str, Any]) -> str | None:
        return last(r"\* Solvation model:.*\n +Solvent +(\S+)", self.text)

    def cpu_seconds(self, metadata: Mapping[str, Any]) -> float | None:
        """The first timing is the whole run's; cclib keeps the last module's."""
        if not (time := re.search(r"cpu-time: +(\d+) d, +(\d+) h, +(\d+) min, +(\S+) sec", self.text)):
            return None
        days, hours, minutes, seconds = map(float, time.groups())
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds or None


# ORCA may run xtb and show its banner, so it comes first.
_PROGRAMS = (Orca, Gaussian, Psi4, QChem, Xtb)


def program_of(text: str) -> Program | None:
    start = text[:_BANNER_CHARACTERS]
    return next((program(text) for program in _PROGRAMS if re.search(program.banner, start)), None)


def required_program(text: str) -> Program:
    if not (program := program_of(text)):
        raise InputError("it is no output of ORCA, Gaussian, Psi4, Q-Chem or xtb")
    return program
