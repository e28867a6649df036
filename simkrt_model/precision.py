"""What fixed point costs, against true floating point from the pixels on."""

from dataclasses import dataclass

import numpy as np

from .dataset import Dataset
from .evaluation import Protocol, evaluate_scorer, scorer
from .model import Model


@dataclass(frozen=True)
class Comparison:
    """Errors are in similarity, over every comparison that the evaluation made."""

    accuracy_float: float
    accuracy_fixed: float
    decisions: int
    decisions_changed: int
    max_abs_error: float
    mean_abs_error: float


def compare(model: Model, data: Dataset, gallery: Dataset | None, protocol: Protocol) -> Comparison:
    """Evaluate both models on the same queries and the same draws of prototypes."""
    integer = model.quantise()
    prototypes = (data if gallery is None else gallery).images
    score_float = scorer(model, data.images, prototypes)
    score_fixed = scorer(integer, data.images, prototypes)
    batches = []

    def score_both(i: np.ndarray, j: np.ndarray) -> np.ndarray:
        scores = score_fixed(i, j)
        error = np.abs(integer.similarity(scores) - model.similarity(score_float(i, j)))
        batches.append((error.max(), error.sum(), len(error)))
        return scores

    real = evaluate_scorer(score_float, data, gallery, protocol)
    fixed = evaluate_scorer(score_both, data, gallery, protocol)
    largest, sums, counts = np.transpose(batches)
    return Comparison(
        accuracy_float=real.accuracy,
        accuracy_fixed=fixed.accuracy,
        decisions=fixed.predicted.size,
        decisions_changed=int((real.predicted != fixed.predicted).sum()),
        max_abs_error=float(largest.max()),
        mean_abs_error=float(sums.sum() / counts.sum()),
    )
