"""Finding the best split for some weighted pairs, within a budget of descriptor bytes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..kernels import Kernel
from .search import score_features
from .table import LEVEL_CENTRES, DistanceTable


class Proposal(NamedTuple):
    """``gain`` is the squared error that the split removes."""

    gain: float
    feature: int
    kernel: Kernel
    left: float
    right: float


class Candidates:
    """Draws the features that a node may try: about ``count`` from each family.

    ``families[f]`` is feature f's family, from 0; others are not offered. A feature costs
    ``costs[f]`` bytes the first time that it is used.
    """

    def __init__(
        self,
        families: np.ndarray,
        costs: np.ndarray,
        budget: float,
        count: int,
        rng: np.random.Generator,
    ) -> None:
        self._members = [np.flatnonzero(families == n) for n in range(int(families.max()) + 1)]
        self._costs, self._budget, self._count, self._rng = costs, budget, count, rng
        self._used = np.zeros(len(costs), bool)

    def affordable(self) -> np.ndarray:
        return self._used | (self._costs <= self._budget - self._costs[self._used].sum())

    def use(self, features: Iterable[int]) -> None:
        self._used[list(features)] = True

    def release(self, features: Iterable[int]) -> None:
        self._used[list(features)] = False

    def draw(self) -> np.ndarray:
        affordable = self.affordable()
        offered = (members[affordable[members]] for members in self._members)
        return np.concatenate(
            [self._rng.choice(some, min(len(some), self._count), replace=False) for some in offered]
        )


class Splitter:
    def __init__(
        self, table: DistanceTable, kernels: Sequence[Kernel], candidates: Candidates
    ) -> None:
        self.table, self.candidates, self._kernels = table, candidates, kernels
        self._curves = np.stack([kernel(LEVEL_CENTRES) for kernel in kernels], axis=1, dtype=float)

    def best(
        self, pairs: np.ndarray, weights: np.ndarray, pulls: np.ndarray, bound: float
    ) -> Proposal | None:
        """The least-squares split of ``pairs``, whose ``pulls`` are weight times target."""
        features = self.candidates.draw()
        if len(features) == 0 or not weights.any():
            return None
        found = np.zeros((len(features), 4))
        moments = weights + 1j * pulls
        score_features(self.table.levels, features, pairs, moments, self._curves, bound, found)
        best = found[:, 0].argmax()
        fit, kernel, left, right = found[best].tolist()
        label = np.clip(pulls.sum() / weights.sum(), -bound, bound)
        gain = float(fit - label * (2 * pulls.sum() - label * weights.sum()))
        if not gain > 0:
            return None
        return Proposal(gain, int(features[best]), self._kernels[int(kernel)], left, right)
