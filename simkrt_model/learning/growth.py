"""Growing one tree, best split first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import limits
from ..kernels import Kernel
from ..tree import Leaf, Node, Split
from .search import score_features
from .table import LEVEL_CENTRES, DistanceTable

# A pair with less membership than this is dropped from a node: it cannot sway the choice.
MIN_MEMBERSHIP = 1e-3
# Growth stops when no split removes this share of the tree's weight from its error.
MIN_GAIN = 1e-5


@dataclass
class Bud:
    """A node in training: the pairs in it, and the best split found for them."""

    pairs: np.ndarray
    membership: np.ndarray
    label: float
    depth: int = 0
    gain: float = 0.0
    feature: int = 0
    kernel: int = 0
    labels: tuple[float, float] = (0.0, 0.0)
    children: tuple["Bud", ...] = ()


class Grower:
    """Grows trees on one table of distances, whose "same" pairs come first."""

    def __init__(
        self,
        table: DistanceTable,
        same: np.ndarray,
        kernels: Sequence[Kernel],
        feature_share: float,
        rng: np.random.Generator,
    ) -> None:
        self.table = table
        self.targets = np.where(same, 1.0, -1.0)
        self.positives = int(same.sum())
        self.kernels = kernels
        self.curves = np.stack([kernel(LEVEL_CENTRES) for kernel in kernels], axis=1)
        self.feature_share = feature_share
        self.rng = rng

    def grow(self, weights: np.ndarray, max_splits: int) -> tuple[Node, np.ndarray]:
        """A tree for pairs whose ``weights`` sum to one, and its answer for each pair."""
        count = len(weights)
        label = float((weights * self.targets).sum())
        root = Bud(np.arange(count, dtype=np.uint32), np.ones(count), label)
        tips, fresh = [root], [root]
        for _ in range(max_splits):
            for bud in fresh:
                self._search(bud, weights)
            best = max(range(len(tips)), key=lambda index: tips[index].gain)
            if tips[best].gain < MIN_GAIN:
                break
            fresh = self._divide(tips.pop(best))
            tips += fresh
        answers = np.zeros(count)
        for bud in tips:
            answers[bud.pairs] += bud.membership * bud.label
        return self._tree(root), answers

    def _search(self, bud: Bud, weights: np.ndarray) -> None:
        weight = weights[bud.pairs] * bud.membership
        if bud.depth == limits.MAX_DEPTH or not weight.any():
            return
        pool = len(self.table.levels)
        features = self.rng.choice(pool, max(1, round(pool * self.feature_share)), replace=False)
        positives = int(np.searchsorted(bud.pairs, self.positives))
        found = np.zeros((len(features), 4))
        score_features(
            self.table.levels, features, bud.pairs, weight, positives, self.curves, found
        )

        best = found[:, 0].argmax()
        fit, kernel, left, right = found[best].tolist()
        unsplit = (weight[:positives].sum() - weight[positives:].sum()) ** 2 / weight.sum()
        bud.gain, bud.labels = fit - unsplit, (left, right)
        bud.feature, bud.kernel = int(features[best]), int(kernel)

    def _divide(self, bud: Bud) -> list[Bud]:
        left = bud.membership * self.curves[self.table.levels[bud.feature, bud.pairs], bud.kernel]
        children = []
        for membership, label in zip((left, bud.membership - left), bud.labels, strict=True):
            kept = membership >= MIN_MEMBERSHIP
            children.append(Bud(bud.pairs[kept], membership[kept], label, bud.depth + 1))
        bud.children = tuple(children)
        return children

    def _tree(self, bud: Bud) -> Node:
        if not bud.children:
            return Leaf(bud.label)
        kernel = self.kernels[bud.kernel].scaled(self.table.spans[bud.feature])
        return Split(bud.feature, kernel, *map(self._tree, bud.children))
