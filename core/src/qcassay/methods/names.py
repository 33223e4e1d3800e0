"""The grammar of a method's name: a stem, then modifiers, as in `gfn2+solvent:water+pp:1f`.

Nothing here asks an engine, so it also serves the names in a stored study or a table's header.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from qcassay.core.errors import InputError

PAIR_POTENTIAL = "pp"
SHIFT = "shift"
COUNTERPOISE = "cp"
SOLVENT = "solvent"
WAVEFUNCTION_LEVELS = ("hf", "mp2", "ccsd", "ccsd(t)")

# The plus of a basis (6-31+g*, 6-31+gs, cc-pv(t+d)z) or of a number (+shift:+1e+2) starts no modifier.
_MODIFIER = re.compile(r"\+(?!gss?\b)([a-z]{2,}|[a-z](?=:))(?::|(?=\+|$))", re.IGNORECASE)


@dataclass(frozen=True)
class MethodName:
    """The stem is `[program:]level[/basis]`. `modifiers` maps each word to its value, which is empty for `+exact`."""

    stem: str
    modifiers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def split(cls, text: str) -> Self:
        stem, *rest = _MODIFIER.split(text)
        words = [word.lower() for word in rest[::2]]
        if twice := next((word for word in words if words.count(word) > 1), None):
            raise InputError(f"the method {text!r} has +{twice} twice")
        return cls(stem, dict(zip(words, rest[1::2], strict=True)))

    def __str__(self) -> str:
        return self.stem + "".join(
            f"+{word}:{value}" if value else f"+{word}" for word, value in self.modifiers.items()
        )

    @property
    def program(self) -> str | None:
        program, colon, _ = self.stem.partition("/")[0].partition(":")
        return program if colon else None

    @property
    def level(self) -> str:
        return self.stem.partition("/")[0].removeprefix(f"{self.program}:")

    @property
    def wavefunction_level(self) -> str | None:
        """The level without a prefix for its reference, as `mp2` of `ump2`; None for any other kind of method."""
        found = re.fullmatch(r"(?:u|ro?)?(hf|(?:s[co]s-)?mp2|ccsd|ccsd\(t\))", self.level)
        return found[1] if found else None

    @property
    def basis(self) -> str | None:
        _, slash, basis = self.stem.partition("/")
        return basis if slash else None

    @property
    def shift_kcal_mol(self) -> float:
        return float(self.modifiers.get(SHIFT, 0))

    def at(self, level: str | None = None, basis: str | None = None) -> Self:
        """The same program and modifiers, at another level or in another basis."""
        program = f"{self.program}:" if self.program else ""
        return type(self)(f"{program}{level or self.level}/{basis or self.basis}", self.modifiers)

    def without(self, *words: str) -> Self:
        return type(self)(self.stem, {word: value for word, value in self.modifiers.items() if word not in words})

    def plus(self, word: str, value: str = "") -> Self:
        return type(self)(self.stem, self.without(word).modifiers | {word: value})


def uncorrected(name: str) -> str:
    """The method that a fitted pair potential or shift corrects; any other name is its own."""
    return str(MethodName.split(name).without(PAIR_POTENTIAL, SHIFT))


def as_it_runs(ranked: str) -> str:
    """A pair potential alone is ranked as a correction to the baseline `none`, which is no method to run."""
    return ranked.removeprefix("none+")


def with_pair_potential(name: str, file_id: str) -> str:
    return str(MethodName.split(name).plus(PAIR_POTENTIAL, file_id))


def with_shift(name: str, shift_kcal_mol: float) -> str:
    """The method that adds this to every task's value. Six digits are kept."""
    return str(MethodName.split(name).plus(SHIFT, f"{shift_kcal_mol:.6g}"))


def with_solvent(name: str, solvent: str | None) -> str:
    """The method in this solvent, unless it names one of its own."""
    split = MethodName.split(name)
    return name if not solvent or SOLVENT in split.modifiers else str(split.plus(SOLVENT, solvent))


def split_names(given: Iterable[str], known: Iterable[str] = ()) -> list[str]:
    """Names from words that may each hold several. A comma within brackets, as in 6-31g(d,p), does not separate."""
    names: list[str] = []
    whole = set(known)
    for word in given:
        for part in [word] if word in whole else word.split(","):
            if names and sum(map(names[-1].count, "([")) > sum(map(names[-1].count, ")]")):
                names[-1] += f",{part}"
            else:
                names.append(part)
    return list(dict.fromkeys(filter(None, map(str.strip, names))))
