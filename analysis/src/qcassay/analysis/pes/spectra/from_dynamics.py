"""The spectrum of classical trajectories: the power of the dipole, or else of the velocities."""

from collections.abc import Iterator

import numpy as np

from qcassay.analysis.pes.md.report import MdReport
from qcassay.analysis.pes.md.run import Run, State, Stretch
from qcassay.analysis.pes.md.starts import mean_mode_energy
from qcassay.analysis.pes.molecule import Molecule
from qcassay.analysis.pes.options import Ensemble, MdOptions, SpectrumOptions
from qcassay.analysis.pip.fitting.progress import Progress
from qcassay.analysis.potential.distances import Floats
from qcassay.core.errors import InputError
from qcassay.core.units import CM1_PER_HARTREE, FEMTOSECONDS_PER_ATOMIC_TIME, KM_MOL_PER_CM1_DEBYE2

# Frames this far apart show waves up to 8,300 cm⁻¹.
_FRAME_FS = 2.0
# The full width at half height of a line under Hann's window, in units of the spacing of frequencies.
_HANN_WIDTH = 1.44
_FAINT_PEAK = 0.01
_FEWEST_FRAMES, _SEGMENTS_AT_ONCE, _PADDING = 50, 4, 4


def dynamic_spectrum(
    minimum: Molecule, options: SpectrumOptions, grid_cm1: Floats, progress: Progress | None
) -> tuple[Floats, MdReport]:
    """On the grid, and scaled so that a harmonic band's area is its intensity in km/mol, or else 1 for each mode."""
    from scipy.signal import welch

    if options.start == "thermal" and not options.kelvin:
        raise InputError("at 0 K a thermal start does not move; give a temperature, or a quasi-classical start")
    ensemble = MdOptions(**options.model_dump(include=set(Ensemble.model_fields)), frame_fs=_FRAME_FS)
    if (frames := ensemble.steps // ensemble.steps_per_frame) < _FEWEST_FRAMES:
        raise InputError(f"a spectrum needs at least {_FEWEST_FRAMES * _FRAME_FS / 1000:g} ps of dynamics")
    step = options.step_fs / FEMTOSECONDS_PER_ATOMIC_TIME
    rate_cm1 = 2 * np.pi * CM1_PER_HARTREE / (step * ensemble.steps_per_frame)
    length = min(round(_HANN_WIDTH * rate_cm1 / options.width_cm1), frames)
    run = Run(minimum, ensemble, State.at_start(minimum, ensemble))
    powers, weights = [], []
    for signal in _pieces(run, length, progress):
        seen_cm1, power = welch(signal, rate_cm1, nperseg=length, nfft=_PADDING * length, axis=0)
        powers.append(power.mean(axis=1).sum(axis=1))
        weights.append(len(signal))
    # Verlet's steps run each vibration a little fast, by a known amount.
    true_cm1 = 2 / step * np.sin(seen_cm1 / CM1_PER_HARTREE * step / 2) * CM1_PER_HARTREE
    power = np.interp(grid_cm1, true_cm1, np.average(powers, axis=0, weights=weights), right=0)
    quanta = grid_cm1 / CM1_PER_HARTREE
    per_energy = power / mean_mode_energy(quanta, options)
    return (
        per_energy * KM_MOL_PER_CM1_DEBYE2 * grid_cm1 * quanta / 2 if minimum.has_dipole else per_energy,
        run.report(),
    )


def peaks_cm1(grid_cm1: Floats, curve: Floats) -> list[float]:
    """Those that are not faint, and that stand clearer of their neighbours than noise does."""
    from scipy.signal import find_peaks

    places, found = find_peaks(curve, prominence=_FAINT_PEAK * curve.max())
    return grid_cm1[places[found["prominences"] > curve[places] / 2]].tolist()


def _pieces(run: Run, length: int, progress: Progress | None) -> Iterator[Floats]:
    """The signal (frames, trajectories, components), a few segments at a time."""
    held: list[Floats] = []
    for stretch in run.stretches():
        held.append(_signal(run.molecule, stretch))
        if progress:
            progress("Dynamics", run.state.steps, run.options.steps)
        if sum(map(len, held)) >= _SEGMENTS_AT_ONCE * length:
            yield np.concatenate(held)
            held = []
    if sum(map(len, held)) >= length:
        yield np.concatenate(held)


def _signal(molecule: Molecule, stretch: Stretch) -> Floats:
    frames, trajectories, atoms, _ = stretch.xyz.shape
    if molecule.has_dipole:
        return molecule.dipole(stretch.xyz.reshape(-1, atoms, 3)).reshape(frames, trajectories, 3)
    return (np.sqrt(molecule.inertia) * stretch.velocities).reshape(frames, trajectories, -1)
