"""What fixed point costs, against true floating point from the pixels on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .dataset import Dataset
from .descriptors.bank import Vectors
from .descriptors.covariance import Covariance
from .evaluation import Evaluation, Protocol, evaluate_scorers, true_labels
from .knn import NOBODY
from .model import Comparator, Distances, Model
from .tree import splits
from .words import BIG

STAGES = ("descriptor", "distance", "kernel", "membership", "similarity")
NAMED_CHANGES = 5


@dataclass(frozen=True)
class StageError:
    """Absolute, in real units. It includes what earlier stages have passed on."""

    mean: float
    max: float


@dataclass(frozen=True)
class Change:
    """A query that the two models class differently, in at least one draw of prototypes."""

    query: str
    truth: str
    in_float: str
    in_fixed: str


@dataclass(frozen=True)
class Comparison:
    """Errors are over every comparison that the evaluation made; ``*_abs_error`` in similarity."""

    accuracy_float: float
    accuracy_fixed: float
    decisions: int
    decisions_changed: int
    queries_changed: int
    first_changes: list[Change]
    max_abs_error: float
    mean_abs_error: float
    stages: dict[str, StageError]


def compare(model: Model, data: Dataset, gallery: Dataset | None, protocol: Protocol) -> Comparison:
    """Evaluate both models on the same queries and the same draws of prototypes."""
    both = _SideBySide(model, data, gallery)
    real, fixed = evaluate_scorers(both.scores, data, gallery, protocol)
    stages = {stage: tally.error() for stage, tally in both.tallies.items()}
    changed = real.predicted != fixed.predicted
    return Comparison(
        accuracy_float=real.accuracy,
        accuracy_fixed=fixed.accuracy,
        decisions=changed.size,
        decisions_changed=int(changed.sum()),
        queries_changed=int(changed.any(axis=1).sum()),
        first_changes=list(_first_changes(real, fixed, data, gallery)),
        max_abs_error=stages["similarity"].max,
        mean_abs_error=stages["similarity"].mean,
        stages=stages,
    )


def describe_both(
    model: Comparator, data: Dataset, gallery: Dataset | None
) -> tuple[Vectors, Vectors]:
    """The vectors of the queries, and of the prototypes."""
    queries = model.describe(data.images)
    return queries, queries if gallery is None else model.describe(gallery.images)


class _Tally:
    def __init__(self) -> None:
        self.largest, self.total, self.count = 0.0, 0.0, 0

    def add(self, real: np.ndarray, fixed: np.ndarray) -> None:
        error = np.abs(real - fixed)
        self.largest = max(self.largest, float(error.max()))
        self.total += float(error.sum())
        self.count += error.size

    def error(self) -> StageError:
        return StageError(self.total / max(self.count, 1), self.largest)


class _SideBySide:
    """Scores in float and in fixed point, and tallies how far apart they are at each stage."""

    def __init__(self, model: Model, data: Dataset, gallery: Dataset | None) -> None:
        self.model, self.integer = model, model.quantise()
        self.tallies = {stage: _Tally() for stage in STAGES}
        self.real = describe_both(model, data, gallery)
        self.fixed = describe_both(self.integer, data, gallery)
        for index, feature in enumerate(model.features):
            matrix = isinstance(feature.descriptor, Covariance)
            unit = 2.0**-BIG if matrix else self.integer.bank.unit(index)
            for real, fixed in zip(self.real, self.fixed, strict=True):
                self.tallies["descriptor"].add(real[index], fixed[index] * unit)

    def scores(self, i: np.ndarray, j: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        real = self.model.distances(self.real[0], i, self.real[1], j)
        fixed = self.integer.distances(self.fixed[0], i, self.fixed[1], j)
        self._tally_splits(real, fixed)
        score_float, score_fixed = np.zeros(len(i)), np.zeros(len(i), np.int64)
        reached = self.model.memberships(real, len(i)), self.integer.memberships(fixed, len(i))
        for (leaf, share), (fixed_leaf, fixed_share) in zip(*reached, strict=True):
            self.tallies["membership"].add(share, fixed_share / self.integer.root_membership)
            score_float += share * leaf.label
            score_fixed += fixed_share * int(fixed_leaf.label)
        self.tallies["similarity"].add(
            self.model.similarity(score_float), self.integer.similarity(score_fixed)
        )
        return score_float, score_fixed

    def _tally_splits(self, real: Distances, fixed: Distances) -> None:
        for index in range(len(self.model.features)):
            self.tallies["distance"].add(real(index), fixed(index) * self.integer.bank.unit(index))
        one = self.integer.formats.kernel_one
        for a, b in zip(splits(*self.model.trees), splits(*self.integer.trees), strict=True):
            self.tallies["kernel"].add(a.kernel(real(a.feature)), b.kernel(fixed(b.feature)) / one)


def _first_changes(
    real: Evaluation, fixed: Evaluation, data: Dataset, gallery: Dataset | None
) -> Iterator[Change]:
    queries = np.flatnonzero(true_labels(data, gallery) != NOBODY)
    changed = real.predicted != fixed.predicted
    for row in np.flatnonzero(changed.any(axis=1))[:NAMED_CHANGES]:
        draw = changed[row].argmax()
        labels = real.truth[row], real.predicted[row, draw], fixed.predicted[row, draw]
        yield Change(data.names[queries[row]], *(real.classes[label] for label in labels))
