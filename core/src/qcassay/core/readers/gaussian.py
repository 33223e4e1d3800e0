"""Gaussian input: a frame for each molecule specification, Cartesian, Z-matrix or both.

Jobs are parted by `--Link1--`, and a job's sections by blank lines: the route, a title, the molecule, its variables.
QST2 and QST3 repeat the title and the molecule.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from qcassay.core.readers.cells import PERIODIC
from qcassay.core.readers.geometry import Geometry, LineError, element, number
from qcassay.core.readers.zmatrix import Vector, placed
from qcassay.core.units import ANGSTROM_PER_BOHR

# Fragments and ONIOM layers add pairs of their own after the whole molecule's.
_STATE = re.compile(r"([-+]?\d{1,3})[\s,/]+(\d{1,3})(?:[\s,/]+[-+]?\d+[\s,/]+-?\d+)*,?")
_UNITS = re.compile(r"\bunits?\s*(?:=?\s*\(([^)]*)\)|=\s*(\w+))")
_VARIABLES_HEADING = re.compile(r"(?:variables|constants):?", re.IGNORECASE)
_VARIABLE = re.compile(r"([A-Za-z]\w*)[\s=,]+([-+−]?[\d.][\d.eEdD+-]*)(?:[\s,].*)?")
_DUMMY = re.compile(r"xx?\d*|-1", re.IGNORECASE)
_FREEZE_CODE = re.compile(r"0|-\d+")
_LAYERS = ("h", "m", "l")


class _Line(NamedTuple):
    number: int
    text: str


_Section = list[_Line]


def gaussian_geometries(text: str) -> Iterator[Geometry]:
    lines = (_Line(number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    uncommented = (_Line(at, line.partition("!")[0].strip()) for at, line in lines if not line.startswith("!"))
    jobs = (job for is_link, job in groupby(uncommented, lambda line: line.text.lower() == "--link1--") if not is_link)
    found = False
    for job in jobs:
        sections = [list(section) for filled, section in groupby(job, lambda line: bool(line.text)) if filled]
        for geometry in _job_geometries(sections):
            found = True
            yield geometry
    if not found:
        raise LineError(1, "this Gaussian input has no line with the charge and the multiplicity, followed by atoms")


def _job_geometries(sections: list[_Section]) -> Iterator[Geometry]:
    """A job that takes its geometry from a checkpoint file has none."""
    route = _route(sections)
    starts = [at for at, section in enumerate(sections) if len(section) > 1 and _STATE.fullmatch(section[0].text)]
    starts = starts if re.search(r"\bqst[23]", route) else starts[:1]
    units = " ".join(listed or single for listed, single in _UNITS.findall(route))
    for start, end in zip(starts, [*starts[1:], len(sections)], strict=False):
        state, *rows = sections[start]
        atoms = next((at for at, row in enumerate(rows) if _VARIABLES_HEADING.fullmatch(row.text)), len(rows))
        later = [*rows[atoms:], *(line for section in sections[start + 1 : end] for line in section)]
        defined = [match for line in later if (match := _VARIABLE.fullmatch(line.text))]
        molecule = _Molecule(
            # Later sections, such as a basis set, can look like definitions. The first one holds.
            variables={match[1].lower(): match[2] for match in reversed(defined)},
            angstroms_per_length=ANGSTROM_PER_BOHR if re.search(r"\b(au|bohr)", units) else 1.0,
            radians_per_angle=1.0 if re.search(r"\brad", units) else math.pi / 180,
        )
        yield molecule.geometry(state, rows[:atoms])


def _route(sections: list[_Section]) -> str:
    """From the first line that starts with # to the end of its section."""
    for section in sections:
        for at, line in enumerate(section):
            if line.text.startswith("#"):
                return " ".join(text for _, text in section[at:]).lower()
    return ""


@dataclass(frozen=True)
class _Molecule:
    """What the words of a molecule specification mean."""

    variables: dict[str, str]
    angstroms_per_length: float
    radians_per_angle: float

    def geometry(self, state: _Line, rows: _Section) -> Geometry:
        labels: list[str] = []
        positions: list[Vector] = []
        real: dict[int, str] = {}
        for line, text in rows:
            # Parameters such as (Fragment=1, Iso=13) do not change an electronic energy.
            label, *words = re.split(r"[\s,/]+", re.sub(r"\s*\([^()]*=[^()]*\)", "", text).strip(", "))
            try:
                if label.lower() == "tv":
                    raise ValueError(PERIODIC)
                if not _DUMMY.fullmatch(label):
                    real[len(labels)] = element(label)
                positions.append(self._position([word.lower() for word in words], labels, positions))
            except ValueError as error:
                raise LineError(line, str(error)) from None
            labels.append(label.lower())
        charge, multiplicity = map(int, re.findall(r"[-+]?\d+", state.text)[:2])
        return Geometry(
            state.number, list(real.values()), [positions[at].tolist() for at in real], charge, multiplicity
        )

    def _position(self, words: list[str], labels: list[str], earlier: list[Vector]) -> Vector:
        if cartesian := _cartesian_words(words):
            return np.array([self._value(word) for word in cartesian]) * self.angstroms_per_length
        if len(words) > 6 and words[6] not in ("0", *_LAYERS):
            raise ValueError("a second bond angle in place of a dihedral is not supported")
        if len(words := words[:6]) != 2 * min(len(earlier), 3):
            raise ValueError(f"expected three coordinates, or {min(len(earlier), 3)} pairs of an atom and a value")
        anchors = [_earlier_atom(word, labels) for word in words[::2]]
        if len(set(anchors)) < len(anchors):
            raise ValueError("this row refers to one atom twice")
        scales = self.angstroms_per_length, self.radians_per_angle, self.radians_per_angle
        values = [self._value(word) * scale for word, scale in zip(words[1::2], scales, strict=False)]
        return placed([earlier[atom] for atom in anchors], *values)

    def _value(self, word: str) -> float:
        if not (name := word.lstrip("+-"))[:1].isalpha():
            return number(word)
        if name not in self.variables:
            raise ValueError(f"the variable {name!r:.40} is not defined")
        return number(self.variables[name]) * (-1 if word.startswith("-") else 1)


def _cartesian_words(words: list[str]) -> list[str] | None:
    """x, y and z, which a freeze code may precede and an ONIOM layer may follow."""
    for start in (0, 1) if words and _FREEZE_CODE.fullmatch(words[0]) else (0,):
        xyz, after = words[start : start + 3], words[start + 3 : start + 4]
        if len(xyz) == 3 and (not after or after[0] in _LAYERS):
            return xyz
    return None


def _earlier_atom(word: str, labels: list[str]) -> int:
    if word.isdecimal() and 0 < int(word) <= len(labels):
        return int(word) - 1
    if word.isdecimal() or labels.count(word) != 1:
        raise ValueError(f"{word!r:.40} does not name one earlier atom")
    return labels.index(word)
