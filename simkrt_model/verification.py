"""Deciding whether two images show one class, and measuring how often that is right."""

from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .model import Comparator
from .pairs import Pairs
from .progress import track

# Pairs in memory at a time: each holds a distance for every feature.
BATCH = 1 << 14


@dataclass(frozen=True)
class Roc:
    """The shares of different and of same pairs that are called "same", as the threshold falls."""

    false_accepts: np.ndarray
    true_accepts: np.ndarray

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.true_accepts, self.false_accepts))

    @property
    def eer(self) -> float:
        """The rate at which false accepts equal false rejects, on the line between two points."""
        return float(np.interp(1, self.false_accepts + self.true_accepts, self.false_accepts))


def pair_scores(comparator: Comparator, images: np.ndarray, pairs: Pairs) -> np.ndarray:
    """The raw score of each pair. An image is described once, and only if it is in a pair."""
    used, (a, b) = used_images(pairs)
    vectors = comparator.describe(images if len(used) == len(images) else images[used])
    batches = (slice(start, start + BATCH) for start in range(0, len(pairs), BATCH))
    parts = [
        comparator.scores(vectors, a[batch], vectors, b[batch])
        for batch in track(list(batches), "comparing")
    ]
    return np.concatenate(parts)


def used_images(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """The images that are in a pair, and both sides of each pair as indices into those."""
    used, sides = np.unique(np.r_[pairs.a, pairs.b], return_inverse=True)
    return used, sides.reshape(2, -1)


def need_both_kinds(same: np.ndarray, source: str = "the pairs") -> None:
    if same.all() or not same.any():
        missing = "different" if same.any() else "same"
        raise InputError(f'{source}: no pair is labelled "{missing}"; both kinds are needed')


def best_threshold(similarities: np.ndarray, same: np.ndarray) -> float:
    """The least similarity to call "same" for the best balanced accuracy on these pairs.

    It lies midway between two neighbouring similarities, and is the middle one of equal choices.
    """
    same = np.asarray(same, bool)
    need_both_kinds(same)
    values = np.unique(similarities)
    cuts = (np.r_[0, values[:-1]] + values) / 2
    missed = np.searchsorted(np.sort(similarities[same]), values)
    rejected = np.searchsorted(np.sort(similarities[~same]), values)
    # Balanced accuracy, scaled to whole numbers so that ties are exact.
    merit = rejected * same.sum() - missed * (~same).sum()
    best = cuts[merit == merit.max()]
    return float(best[len(best) // 2])


def roc(scores: np.ndarray, same: np.ndarray) -> Roc:
    """Give raw scores: similarities are clamped, which ties the surest pairs."""
    from sklearn.metrics import roc_curve  # slow to import, and most commands do without

    need_both_kinds(same)
    false_accepts, true_accepts, _ = roc_curve(same, scores)
    return Roc(false_accepts, true_accepts)
