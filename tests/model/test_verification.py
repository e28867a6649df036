import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from simkrt_model import load_model, verification
from simkrt_model.errors import InputError
from simkrt_model.pairs import Pairs
from simkrt_model.verification import best_threshold, pair_scores, roc

labelled = st.lists(st.tuples(st.integers(0, 8), st.booleans()), min_size=2).filter(
    lambda rows: len({same for _, same in rows}) == 2
)


@pytest.mark.parametrize(
    ("similarities", "same", "threshold"),
    [
        ([0.1, 0.2, 0.6, 0.9], [0, 0, 1, 1], 0.4),
        ([0, 1], [0, 1], 0.5),
        ([0.1, 0.2, 0.3, 0.5, 0.6, 0.7], [0, 0, 0, 1, 0, 0], 0.4),  # the rare kind counts for half
        ([0.5, 0.5], [0, 1], 0.25),
    ],
)
def test_best_threshold(similarities, same, threshold):
    assert best_threshold(np.array(similarities), np.array(same)) == pytest.approx(threshold)


@given(labelled)
def test_no_threshold_beats_the_best_and_auc_is_the_usual_one(rows):
    eighths, same = np.array(rows).T
    chosen = best_threshold(eighths / 8, same)
    best = max(balanced_accuracy_score(same, eighths >= cut) for cut in range(10))
    assert balanced_accuracy_score(same, eighths / 8 >= chosen) == pytest.approx(best)
    assert roc(eighths, same).auc == pytest.approx(roc_auc_score(same, eighths))


@pytest.mark.parametrize(
    ("scores", "eer"),
    [
        ([1, 2, 3, 4, 5, 6, 7, 8], 0),
        ([1, 2, 3, 6, 4, 7, 8, 9], 0.25),
        ([1, 1, 1, 1, 1, 1, 1, 1], 0.5),
        ([8, 7, 6, 5, 4, 3, 2, 1], 1),
    ],
)
def test_equal_error_rate(scores, eer):
    assert roc(np.array(scores), np.arange(8) >= 4).eer == eer


@pytest.mark.parametrize("measure", [best_threshold, roc])
def test_pairs_of_one_kind_are_refused(measure):
    with pytest.raises(InputError, match='no pair is labelled "different"'):
        measure(np.array([0.2, 0.4]), np.array([True, True]))


def test_pair_scores_in_batches_equal_those_of_the_images(model_file, monkeypatch):
    monkeypatch.setattr(verification, "BATCH", 4)
    model, rng = load_model(model_file).quantise(), np.random.default_rng(0)
    images = rng.integers(256, size=(30, *model.preprocessing.shape), dtype=np.uint8)
    a, b = rng.integers(30, size=(2, 10))
    scores = pair_scores(model, images, Pairs(a, b, a == b))
    assert scores.tolist() == model.score_images(images[a], images[b]).tolist()
