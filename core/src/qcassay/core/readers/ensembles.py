"""Loose structures, such as conformers or the points of a scan, and the relative energies among them."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from qcassay.core.errors import InputError
from qcassay.core.readers.energy_scales import on_gfn_scale
from qcassay.core.readers.structures import Frame
from qcassay.core.task import Task
from qcassay.core.units import KCAL_MOL_PER_HARTREE

# No two isomers are this far apart, unless their energies come from different methods.
_WIDEST_GAP_HARTREE_PER_ATOM = 0.5


def named_frames(files: dict[Path, list[Frame]]) -> dict[str, Frame]:
    """Frames are named `water` or `scan#3`, with the suffix and as many folders as it takes to tell files apart."""
    labels = {path: path.stem for path in files}
    for depth in range(1, max(len(path.parts) for path in files) + 1):
        counts = Counter(labels.values())
        labels |= {path: "/".join(path.parts[-depth:]) for path, label in labels.items() if counts[label] > 1}
    return {
        labels[path] if len(frames) == 1 else f"{labels[path]}#{number}": frame
        for path, frames in files.items()
        for number, frame in enumerate(frames, 1)
    }


def without_gfn_energies(frames: dict[str, Frame], note: Callable[[str], None]) -> dict[str, Frame]:
    """xtb and CREST write their own energies into the files that they make, and those are seldom meant as the truth."""
    gfn = {
        name: replace(frame, energy_hartree=None)
        for name, frame in frames.items()
        if frame.energy_hartree and on_gfn_scale(frame.structure.numbers, frame.energy_hartree)
    }
    if gfn:
        note(
            f"the energies of {len(gfn):,} structures are on GFN's scale, as xtb and CREST write them, so they are not "
            'the reference; give a reference method, or ask for them with reference = "files"'
        )
    return frames | gfn


def refuse_mixed_methods(frames: dict[str, Frame]) -> None:
    """Energies that are to be subtracted from one another must be of one method."""
    names = {frame.method: name for name, frame in reversed(frames.items()) if frame.energy_hartree is not None}
    if len(names) > 1:
        found = ", ".join(f"{name} is {method or 'of no stated method'}" for method, name in reversed(names.items()))
        raise InputError(
            f"the files' energies are of mixed methods ({found}); use one, give a reference method, or compare them "
            "by `qcassay rank --compute`"
        )


def relative_energies(frames: dict[str, Frame], from_comments: bool, note: Callable[[str], None]) -> list[Task]:
    """Each frame's energy above the base of its formula and charge: the lowest by the comments, or else the first.

    With `from_comments` the comments' energies are the reference, so a frame that has none gives no task.
    """
    if from_comments:
        refuse_mixed_methods(frames)
    families = defaultdict(list)
    for name, frame in frames.items():
        if frame.energy_hartree is not None or not from_comments:
            families[frame.structure.formula, frame.structure.charge].append(name)
    energies = {name: frame.energy_hartree for name, frame in frames.items() if frame.energy_hartree is not None}
    tasks = []
    for names in families.values():
        base = min(names, key=energies.__getitem__) if all(name in energies for name in names) else names[0]
        for name in names:
            if frames[name].structure == frames[base].structure:
                continue
            gap = energies[name] - energies[base] if from_comments else None
            if gap and gap > _WIDEST_GAP_HARTREE_PER_ATOM * len(frames[name].structure.symbols):
                raise InputError(
                    f"by their comments {name} lies {gap:.4g} hartree above {base}, so the two energies differ in "
                    "method or unit; correct them, or give a reference method"
                )
            tasks.append(Task(name, {name: 1.0, base: -1.0}, None if gap is None else gap * KCAL_MOL_PER_HARTREE))
    if from_comments and not energies:
        note("with no reference method and no energies to use in the files, the study gives energies but no ranking")
    elif not tasks:
        note("no two structures can be compared (the same formula and charge), so there are energies but no ranking")
    elif from_comments and len(energies) < len(frames):
        note(
            f"{len(frames) - len(energies)} of {len(frames)} structures have no energy to use in their file, so no task"
        )
    return tasks
