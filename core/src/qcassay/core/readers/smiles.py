"""SMILES as 3-D structures: a molecule's conformers, or a reaction's species, through RDKit."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from zlib import crc32

import numpy as np

from qcassay.core.errors import InputError
from qcassay.core.limits import MAX_ATOMS, MAX_NAME_LENGTH, MAX_SMILES
from qcassay.core.readers.geometry import Geometry, LineError
from qcassay.core.readers.molfile import rdkit_errors
from qcassay.core.shapes import same_shape

if TYPE_CHECKING:
    from rdkit.Chem import Mol

SMILES_SUFFIXES = (".smi", ".smiles", ".rsmi")
CONFORMERS = 8

# A dative bond is written ->, and is no part of a reaction's arrow.
_ARROW = re.compile("(?<!-)>")
_SEED = 1
_EMBEDDINGS_PER_CONFORMER = 5
_MOST_FORCE_FIELD_STEPS = 2000
# Far above the lowest, a force field's minimum is a tangle that it could not undo.
_WINDOW_KCAL_MOL = 20.0
# A force field's minima are found less sharply than a quantum method's.
_SAME_CONFORMER_ANGSTROM = 0.15
_LONGEST_SMILES = 20 * MAX_ATOMS
# A name leaves room for a conformer's number.
_LONGEST_NAME = MAX_NAME_LENGTH - 20


@dataclass(frozen=True)
class Entry:
    """A line of SMILES. `terms` has each molecule's canonical SMILES, and in a reaction its coefficient."""

    line: int
    name: str
    terms: dict[str, int]
    is_reaction: bool
    notes: tuple[str, ...]


def smiles_lines(text: str) -> Iterator[tuple[int, str]]:
    """The numbered lines, without blank ones, comments and a header."""
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    filled = [(number, line) for number, line in lines if line and not re.match(r'#|"?smiles\b', line, re.IGNORECASE)]
    if len(filled) > MAX_SMILES:
        raise LineError(filled[MAX_SMILES][0], f"there are more than the limit of {MAX_SMILES:,} SMILES")
    return iter(filled)


def parse_entry(line: int, text: str) -> Entry:
    """A SMILES or a reaction SMILES, and after a space, a comma or a semicolon perhaps its name."""
    from rdkit import rdBase

    smiles, name = (*re.split(r"[\s,;]+", text, maxsplit=1), "")[:2]
    smiles, name = smiles.strip('"'), " ".join(name.strip('"').split())
    notes: list[str] = []
    try:
        if not (is_reaction := bool(_ARROW.search(smiles))) and "." in smiles:
            raise ValueError("it has several molecules, whose arrangement SMILES does not give; write one to a line")
        with rdBase.BlockLogs():
            terms = _reaction_terms(smiles, notes) if is_reaction else {_canonical(smiles, notes): 1}
    except ValueError as error:
        raise InputError(f"the SMILES {smiles!r:.100}: {error}") from None
    return Entry(line, short_name(name or smiles), terms, is_reaction, tuple(dict.fromkeys(notes)))


def short_name(name: str) -> str:
    """Cut to the limit, with a sum of the rest that tells long names apart."""
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 9]}…{crc32(name.encode()):08x}"


def smiles_geometries(text: str) -> Iterator[Geometry]:
    """A frame for each molecule: its lowest conformer by a force field."""
    seen: set[str] = set()
    for line, written in smiles_lines(text):
        try:
            entry = parse_entry(line, written)
            for smiles in [smiles for smiles in entry.terms if smiles not in seen]:
                seen.add(smiles)
                yield conformers(smiles, 1, line, entry.notes)[0]
        except InputError as error:
            raise LineError(line, str(error)) from None


def conformers(smiles: str, most: int, line: int = 1, notes: tuple[str, ...] = ()) -> list[Geometry]:
    """Distinct conformers of a canonical SMILES, lowest first: seeded embeddings, relaxed by MMFF94 or else UFF."""
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
        count = _EMBEDDINGS_PER_CONFORMER * max(most, CONFORMERS)
        if not (_embed(molecule, count, random_start=False) or _embed(molecule, count, random_start=True)):
            raise InputError(f"no 3-D structure fits the SMILES {smiles!r:.100}; can its stereocentres all hold?")
        energies = np.array(_relax(molecule))
    symbols = [atom.GetSymbol() for atom in molecule.GetAtoms()]
    kept: list[np.ndarray] = []
    within_window = np.count_nonzero(energies <= energies.min() + _WINDOW_KCAL_MOL)
    for place in np.argsort(energies, kind="stable")[:within_window].tolist():
        xyz = molecule.GetConformer(place).GetPositions()
        if len(kept) < most and not any(same_shape(symbols, xyz, symbols, o, _SAME_CONFORMER_ANGSTROM) for o in kept):
            kept.append(xyz)
    charge, multiplicity = Chem.GetFormalCharge(molecule), _multiplicity(molecule)
    return [Geometry(line, symbols, xyz.round(6).tolist(), charge, multiplicity, notes=notes) for xyz in kept]


def _embed(molecule: "Mol", count: int, random_start: bool) -> bool:
    """Half by ETKDG, and half with free torsions.

    ETKDG keeps to the torsions of crystals, so alone it has no cis amide, anti acid or gauche diene.
    """
    from rdkit.Chem import rdDistGeom

    for as_in_crystals in (True, False):
        parameters: Any = rdDistGeom.srETKDGv3()
        parameters.randomSeed, parameters.useRandomCoords, parameters.clearConfs = _SEED, random_start, False
        parameters.useExpTorsionAnglePrefs = parameters.forceTransAmides = as_in_crystals
        rdDistGeom.EmbedMultipleConfs(molecule, count // 2, parameters)
    return molecule.GetNumConformers() > 0


def _relax(molecule: "Mol") -> list[float]:
    """In place. Where neither force field knows the atoms, the conformers stay as they were embedded."""
    from rdkit.Chem import rdForceFieldHelpers as fields

    if molecule.GetNumAtoms() > 1:
        for covers, relax in (
            (fields.MMFFHasAllMoleculeParams, fields.MMFFOptimizeMoleculeConfs),
            (fields.UFFHasAllMoleculeParams, fields.UFFOptimizeMoleculeConfs),
        ):
            if covers(molecule):
                return [energy for _, energy in relax(molecule, maxIters=_MOST_FORCE_FIELD_STEPS)]
    return [0.0] * molecule.GetNumConformers()


def _multiplicity(molecule: "Mol") -> int | None:
    """None where SMILES leaves it open, as in O=O, a carbene or a metal, so that the ground state is searched for."""
    atoms = list(molecule.GetAtoms())
    unpaired = sum(atom.GetNumRadicalElectrons() for atom in atoms)
    is_organic = all(atom.GetAtomicNum() <= 18 or atom.GetSymbol() in ("Br", "I") for atom in atoms)
    return unpaired + 1 if is_organic and unpaired < 2 and len(atoms) > 2 else None


def _molecule(smiles: str) -> "Mol":
    from rdkit import Chem

    if len(smiles) > _LONGEST_SMILES or not smiles.isascii():
        raise ValueError("it is too long, or has a character that SMILES does not")
    with rdkit_errors() as log:
        molecule = Chem.MolFromSmiles(smiles)
    if molecule is None or not molecule.GetNumAtoms():
        first_line = re.sub(r"^\[[\d:]+\] (?:SMILES Parse Error: )?", "", log.messages).partition("\n")[0]
        raise ValueError(
            f"it does not parse: {re.split(' (?:for input|while parsing)', first_line)[0] or 'it is empty'}"
        )
    if any(not atom.GetAtomicNum() for atom in molecule.GetAtoms()):
        raise ValueError("it has a wildcard, which is no atom")
    if (atoms := molecule.GetNumAtoms(onlyExplicit=False)) > MAX_ATOMS:
        raise ValueError(f"it has {atoms:,} atoms, and the limit is {MAX_ATOMS}")
    return molecule


def _canonical(smiles: str, notes: list[str]) -> str:
    """With every stereocentre fixed, since an embedding would give each conformer a random one."""
    from rdkit import Chem
    from rdkit.Chem.rdEnumerateStereoisomers import StereoEnumerationOptions, StereoisomerEnumerator

    molecule = _molecule(smiles)
    for atom in molecule.GetAtoms():
        atom.SetAtomMapNum(0)
    stated = Chem.CanonSmiles(Chem.MolToSmiles(molecule))
    options = StereoEnumerationOptions()
    options.tryEmbedding, options.randomSeed = True, _SEED  # type: ignore[assignment]
    isomer = StereoisomerEnumerator(Chem.MolFromSmiles(stated), options).next() or molecule
    if (chosen := Chem.MolToSmiles(isomer)) != stated:
        notes.append(f"{smiles:.100} leaves a stereocentre or a double bond open, so it is taken as {chosen:.200}")
    return chosen


def _reaction_terms(smiles: str, notes: list[str]) -> dict[str, int]:
    """Agents, between the two arrows, take no part."""
    if len(sides := _ARROW.split(smiles)) != 3:
        raise ValueError("a reaction is written as reactants>>products")
    reactants, _, products = sides
    if not (reactants and products):
        raise ValueError("a reaction needs both reactants and products")
    terms = Counter(_canonical(each, notes) for each in products.split("."))
    terms.subtract(_canonical(each, notes) for each in reactants.split("."))
    if not any(terms.values()):
        raise ValueError("its two sides are the same")
    if excess := _excess(terms.items()):
        raise ValueError(f"it does not balance: products less reactants leave {excess}")
    return {molecule: count for molecule, count in terms.items() if count}


def _excess(terms: Iterable[tuple[str, int]]) -> str:
    from rdkit import Chem

    excess: Counter[str] = Counter()
    for smiles, count in terms:
        molecule = Chem.AddHs(Chem.MolFromSmiles(smiles))
        excess["charge"] += count * Chem.GetFormalCharge(molecule)
        for atom in molecule.GetAtoms():
            excess[atom.GetSymbol()] += count
    return ", ".join(f"{count:+d} {what}" for what, count in sorted(excess.items()) if count)
