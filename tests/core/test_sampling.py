import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qcassay.core.sampling import fair_task_order


@settings(derandomize=True, max_examples=50)
@given(st.lists(st.integers(1, 200), min_size=1, max_size=5), st.integers(0, 100))
def test_every_first_part_holds_each_group_in_its_share(sizes, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    order = fair_task_order(groups, seed)
    assert sorted(order) == list(range(len(groups)))
    so_far = np.cumsum(groups[order, None] == np.arange(len(sizes)), axis=0)
    fair = np.arange(1, len(groups) + 1)[:, None] * np.array(sizes) / len(groups)
    assert np.abs(so_far - fair).max() < len(sizes)


def test_each_task_is_as_likely_to_come_early():
    early = np.mean([np.argsort(fair_task_order(["a"] * 7 + ["b"] * 3, seed)) < 5 for seed in range(1000)], axis=0)
    np.testing.assert_allclose(early, 0.5, atol=0.06)
