"""Training distances, held as one byte for each feature and pair."""

from dataclasses import dataclass

import numpy as np

from ..descriptors.bank import FeatureBank
from ..pairs import Pairs
from ..progress import track

LEVELS = 32
# The distance that each level stands for, as a share of its feature's span.
LEVEL_CENTRES = (np.arange(LEVELS) + 0.5) / LEVELS
# A few outliers must not squeeze all other distances into the lowest levels.
SPAN_QUANTILE = 0.995


@dataclass(frozen=True)
class DistanceTable:
    """``levels[f, p]`` is pair p's distance by feature f, in steps of ``spans[f] / LEVELS``."""

    levels: np.ndarray
    spans: np.ndarray


def measure(bank: FeatureBank, images: np.ndarray, pairs: Pairs) -> DistanceTable:
    vectors = bank.describe(images)
    levels = np.empty((len(vectors), len(pairs)), np.uint8)
    spans = np.empty(len(vectors))
    for index, vector in enumerate(track(vectors, "measuring pairs")):
        distance = bank.distance(index, vector[pairs.a], vector[pairs.b]) * bank.unit
        spans[index] = np.quantile(distance, SPAN_QUANTILE) or 1.0
        levels[index] = np.minimum(distance * (LEVELS / spans[index]), LEVELS - 1)
    return DistanceTable(levels, spans)
