"""Default energies of ordinary molecules: against Psi4, GSCDB's published values, A24, and their own sums."""

import os

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", QCASSAY_MEMORY_LIMIT_MB="4000")

import random
import tarfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from ase.build import molecule as g2

from benchmarks.psi4_runs import has_psi4, run_psi4
from benchmarks.report import Row, argument_parser, print_rows
from qcassay.core.errors import InputError
from qcassay.core.readers.structures import read_structures
from qcassay.core.structure import Structure
from qcassay.core.units import KCAL_MOL_PER_HARTREE
from qcassay.methods import calculate, parse_method

# The first so many reactions of each: barriers, electron affinities, reaction energies, anions' complexes, and metals.
AGAINST_PSI4 = {"DBH22": 14, "G21EA": 14, "BH76RC": 12, "AHB21": 6, "TMD10": 8, "CUAGAU83": 8}
PUBLISHED_SET = "ALKBDE10"
SMALLEST_OF_A24 = ("A24_4", "A24_2", "A24_3", "A24_20", "A24_1")
FAMILIES = (
    "hf/def2-svp",
    "mp2/def2-svp",
    "ccsd(t)/6-31g",
    "pbe/def2-svp",
    "b3lyp/def2-svp",
    "b2plyp/def2-svp",
    "pm7",
    "am1",
    "gfn2",
)
PAIRS = (
    "O3+O3 O3+OH O3+H2O O3+NH3 O3+O2 O2+O2 O2+H2O O2+CH3 OH+CH3 OH+OH NO+O2 NO2+NH3 N+H2O Na+Cl CH2_s3B1d+N2 "
    "Li+F2 H+CH4 H2+CO trans-butane+Cl C2H4+NH2"
)


class Gscdb:
    def __init__(self, data: Path, folder: Path) -> None:
        with tarfile.open(data / "gscdb/xyz_files.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        self.files = folder / "xyz_files"
        self.reactions = pd.read_excel(data / "gscdb/Info/DatasetEval.xlsx", "new", engine="calamine", index_col=0)
        self.published = pd.read_excel(data / "tables/gscdb137_Reaction_Energies.xlsx", engine="calamine", index_col=0)

    def structure(self, species: str) -> Structure:
        return read_structures(self.files / f"{species}.xyz")[0].structure

    def of_set(self, name: str) -> list[str]:
        return list(self.reactions.index[self.reactions.Dataset == name])

    def terms(self, reaction: str) -> dict[str, float]:
        words = self.reactions.Stoichiometry[reaction].split(",")
        return {species.strip(): float(count) for count, species in zip(words[::2], words[1::2], strict=True)}

    def species(self, reactions: list[str]) -> dict[str, Structure]:
        return {name: self.structure(name) for reaction in reactions for name in self.terms(reaction)}

    def kcal_mol(self, reactions: list[str], hartree: pd.DataFrame) -> pd.DataFrame:
        """From a row for each species to one for each reaction."""
        sums = {each: sum(n * hartree.loc[name] for name, n in self.terms(each).items()) for each in reactions}
        return pd.DataFrame(sums).T * KCAL_MOL_PER_HARTREE


def _energies(structures: dict[str, Structure], *names: str) -> pd.DataFrame:
    methods = [parse_method(name) for name in names]
    rows = {
        key: [each.energy_hartree for each in calculate(structure, methods)] for key, structure in structures.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=list(names), dtype=float)


def against_psi4(gscdb: Gscdb) -> Iterator[Row]:
    reactions = [each for name, count in AGAINST_PSI4.items() for each in gscdb.of_set(name)[:count]]
    species, names = gscdb.species(reactions), ("b3lyp/def2-svp", "hf/def2-svp")
    ours = _energies(species, *names)
    results = run_psi4([(structure, name) for structure in species.values() for name in names])
    theirs = np.array([each.energy_hartree for each in results], float).reshape(ours.shape)
    gaps = (ours - theirs) * KCAL_MOL_PER_HARTREE
    differences = gscdb.kcal_mol(reactions, ours - theirs).abs()
    for name in names:
        apart = gaps[name][~(gaps[name].abs() < 0.05)]
        yield Row(
            f"{name} on {len(reactions)} reactions",
            f"{(differences[name] < 0.05).sum()} within 0.05 kcal/mol, median {differences[name].median():.4f}",
            "species apart, ours − Psi4: " + ", ".join(f"{key} {gap:+.2f}" for key, gap in apart.items()),
        )


def against_published(gscdb: Gscdb) -> Iterator[Row]:
    reactions = gscdb.of_set(PUBLISHED_SET)
    ours = gscdb.kcal_mol(reactions, _energies(gscdb.species(reactions), "pbe0/def2-qzvppd", "b3lyp/def2-qzvppd"))
    for name in ours:
        errors = (ours[name] - gscdb.published[name.partition("/")[0].upper()][reactions]).abs()
        yield Row(
            f"{PUBLISHED_SET}, {name}", f"median {errors.median():.3f}, worst {errors.max():.3f} kcal/mol", "GSCDB"
        )


def a24(gscdb: Gscdb) -> Iterator[Row]:
    for reaction in SMALLEST_OF_A24:
        ours = gscdb.kcal_mol([reaction], _energies(gscdb.species([reaction]), "ccsd(t)/cbs+cp")).iloc[0, 0]
        reference = gscdb.reactions.Reference[reaction] * KCAL_MOL_PER_HARTREE
        yield Row(f"{reaction}, ccsd(t)/cbs+cp", f"{ours:.3f} kcal/mol", f"{reference:.3f}")


def pairs(_: Gscdb) -> Iterator[Row]:
    structures = {}
    for pair in PAIRS.split():
        first, second = (g2(name) for name in pair.split("+"))
        second.translate((30, 40, 0))
        for name, atoms in zip((*pair.split("+"), pair), (first, second, first + second), strict=True):
            structures.setdefault(name, Structure.checked(atoms.get_chemical_symbols(), atoms.positions))
    found = _energies(structures, *FAMILIES) * KCAL_MOL_PER_HARTREE
    errors = pd.DataFrame(
        {pair: found.loc[pair] - found.loc[pair.split("+")].sum(skipna=False) for pair in PAIRS.split()}
    ).T.abs()
    for name in FAMILIES:
        missed = errors[name][~(errors[name] < 0.01)]
        yield Row(
            f"{len(errors)} pairs 50 Å apart, {name}",
            f"worst {errors[name].max():.4f} kcal/mol",
            str(missed.round(3).to_dict() or ""),
        )


def failures_and_flags(gscdb: Gscdb, count: int = 500) -> Iterator[Row]:
    files = sorted(gscdb.files.iterdir())
    random.Random(1).shuffle(files)
    sample: dict[str, Structure] = {}
    for file in files:
        with suppress(InputError):
            if len(sample) < count and len((structure := gscdb.structure(file.stem)).symbols) <= 12:
                sample[file.stem] = structure
    for name in ("gfn2", "pm7", "hf/def2-svp"):
        results = {key: calculate(structure, [parse_method(name)])[0] for key, structure in sample.items()}
        closed = [each for each in results.values() if each.multiplicity == 1 and each.charge == 0]
        flags = Counter(flag.name for each in results.values() for flag in each.flags)
        yield Row(
            f"{count} structures of up to 12 atoms, {name}",
            f"flagged: {sum(bool(each.flags) for each in closed)} of {len(closed)} neutral singlets; "
            f"in all {dict(flags)}",
            f"failed: { {key: each.failure for key, each in results.items() if each.failure} }",
        )


PARTS: list[Callable[[Gscdb], Iterator[Row]]] = [failures_and_flags, pairs, against_psi4, a24, against_published]


def measure(data: Path | None, only: list[str] | None = None) -> Iterator[Row]:
    if data:
        with TemporaryDirectory() as folder:
            gscdb = Gscdb(data, Path(folder))
            for part in PARTS:
                if (not only or part.__name__ in only) and (part is not against_psi4 or has_psi4()):
                    yield from part(gscdb)


if __name__ == "__main__":
    parser = argument_parser()
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(part.__name__ for part in PARTS)}")
    arguments = parser.parse_args()
    print_rows(measure(arguments.data, arguments.parts))
