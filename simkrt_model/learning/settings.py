"""What a user can choose about training."""

from dataclasses import dataclass

from .. import limits
from ..errors import check_range

# A tight budget does best as stumps. Trees grow once there are this many, up to this size.
STUMPS = 32
SPLITS_PER_TREE = 4


@dataclass(frozen=True)
class Settings:
    """``trees`` and ``max_splits`` count the whole model."""

    max_splits: int = 64
    trees: int | None = None
    pairs: int = 12_000
    same_share: float = 0.3
    feature_share: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        check_range("max-splits", self.max_splits, 0, limits.MAX_SPLITS)
        check_range("pairs", self.pairs, 10, limits.MAX_PAIRS)
        check_range("seed", self.seed, 0, 2**63)
        if self.trees is not None:
            check_range("trees (at most max-splits)", self.trees, 1, max(self.max_splits, 1))

    @property
    def tree_count(self) -> int:
        return self.trees or max(
            1, min(self.max_splits, STUMPS), self.max_splits // SPLITS_PER_TREE
        )

    @property
    def shrinkage(self) -> float:
        """Few trees must each take a long step; many do better with short ones."""
        return min(1.0, 2 / self.tree_count**0.5)
