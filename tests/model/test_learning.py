import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from simkrt_model.learning.search import best_labels
from simkrt_model.pairs import sample_pairs
from tests import strategies as some


@given(some.seeds, st.floats(0.05, 1))
def test_labels_are_the_constrained_least_squares_ones(seed, spread):
    rng = np.random.default_rng(seed)
    k = rng.uniform(0, spread, 40)
    y = np.where(k + rng.normal(0, 0.2, 40) > spread / 2, 1.0, -1.0)
    rest = 1 - k
    fit, *labels = best_labels(k @ k, k @ rest, rest @ rest, y @ k, y @ rest, 1.0)
    reference = lsq_linear(np.c_[k, rest], y, (-1, 1), method="bvls")
    assert labels == pytest.approx(reference.x, abs=1e-6)
    assert y @ y - fit == pytest.approx(2 * reference.cost)


@given(st.lists(st.integers(0, 4), min_size=6).filter(lambda y: len(set(y)) > 1), some.seeds)
def test_pairs_are_labelled_truly_and_never_an_image_with_itself(labels, seed):
    labels = np.array(labels)
    pairs = sample_pairs(labels, 100, 0.3, np.random.default_rng(seed))
    assert pairs.same.sum() == 30
    assert (pairs.same == (labels[pairs.a] == labels[pairs.b])).all()
    assert (pairs.a != pairs.b).all()
