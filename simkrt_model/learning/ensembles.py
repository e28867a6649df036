"""Ways of growing many trees that answer together."""

import numpy as np

from ..progress import track
from ..tree import Node, rebuild, splits
from .growth import Grower
from .settings import Settings


def boost(grower: Grower, settings: Settings) -> list[Node]:
    """Gentle boosting. Labels come out scaled so that training scores just span [-1, 1]."""
    same = grower.targets > 0
    prior = np.where(same, 1 / same.sum(), 1 / (~same).sum())
    scores = np.zeros(len(same))
    trees = []
    splits_left = settings.max_splits
    for trees_left in track(range(settings.tree_count, 0, -1), "growing trees"):
        margin = settings.shrinkage * grower.targets * scores
        weights = prior * np.exp(margin.min() - margin)
        tree, answers = grower.grow(weights / weights.sum(), -(-splits_left // trees_left))
        trees.append(tree)
        scores += answers
        splits_left -= len(splits(tree))
    weight = 1 / max(float(np.abs(scores).max()), 1.0)
    return [rebuild(tree, lambda label: label * weight) for tree in trees]
