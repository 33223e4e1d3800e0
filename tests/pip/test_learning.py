import numpy as np
import pytest

from qcassay.analysis.pes import learning
from qcassay.analysis.pes.rounds import Round
from qcassay.core.training import TrainingData
from qcassay.core.units import CM1_PER_HARTREE


def test_labels_drawn_for_their_doubt_give_the_error_of_a_fair_sample(water):
    def mislabelled(xyz):
        misses = 1e-3 * (water.energy(xyz) - water.domain.lowest_hartree)
        return TrainingData(water.symbols, xyz, water.energy(xyz) + misses)

    last = Round(
        labelled=600,
        frames=600,
        terms=1,
        error_cm1=None,
        target_cm1=1,
        ceiling_cm1=20_000,
        holes=0,
        frequencies_cm1=None,
        ended=None,
    )
    drawn = mislabelled(learning._to_label(water, last, np.empty((0, 3, 3)), 2000, np.random.default_rng(0)))
    fair = mislabelled(learning._pool(water, last.ceiling_cm1, np.random.default_rng(0)))
    fair = fair.take((fair.energies_hartree - water.domain.lowest_hartree) * CM1_PER_HARTREE < last.ceiling_cm1)
    truth = water.errors(fair).energy_rmse_cm1
    assert water.errors(drawn).energy_rmse_cm1 > 1.3 * truth
    assert learning._errors_cm1(learning.Before(water, last, drawn)).whole == pytest.approx(truth, rel=0.15)
