"""From labelled images to a model."""

import numpy as np

from ..dataset import Dataset
from ..descriptors.bank import FeatureBank
from ..errors import InputError
from ..formats import Formats
from ..images import Preprocessing
from ..kernels import Linear
from ..model import Model
from ..pairs import sample_pairs
from ..tree import rebuild, splits
from .ensembles import boost
from .growth import Grower
from .pool import feature_pool
from .settings import Settings
from .table import measure


def train(
    data: Dataset, preprocessing: Preprocessing, settings: Settings, formats: Formats
) -> Model:
    data.need_two_classes()
    if len(data) == len(data.classes):
        raise InputError(f"{data.source}: no class has two images, so none can be called alike")
    rng = np.random.default_rng(settings.seed)
    pairs = sample_pairs(data.labels, settings.pairs, settings.same_share, rng)
    pool = feature_pool(preprocessing)
    # Train on the distances that the hardware will compute.
    table = measure(FeatureBank(pool, formats), data.images, pairs)
    share = min(1.0, max(settings.feature_share, 16 / max(settings.max_splits, 1)))
    trees = boost(Grower(table, pairs.same, Linear.candidates(), share, rng), settings)

    used = sorted({split.feature for split in splits(*trees)})
    index = {old: new for new, old in enumerate(used)}
    trees = [rebuild(tree, test=lambda s: (index[s.feature], s.kernel)) for tree in trees]
    features = tuple(pool[old] for old in used)
    return Model(preprocessing, features, tuple(trees), formats, frozenset(data.digests()))
