"""What a user can choose about training."""

from dataclasses import dataclass

from .. import limits
from ..errors import check_range

SPLITS_PER_TREE = 8


@dataclass(frozen=True)
class Settings:
    """``trees`` and ``max_splits`` count the whole model."""

    max_splits: int = 64
    trees: int | None = None
    pairs: int = 12_000
    same_share: float = 0.3
    shrinkage: float = 0.2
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
        return self.trees or max(1, self.max_splits // SPLITS_PER_TREE)
