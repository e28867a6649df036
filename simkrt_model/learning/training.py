"""From labelled images, or labelled pairs, to a model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from .. import limits
from ..dataset import Dataset
from ..descriptors.bank import FeatureBank
from ..descriptors.base import FixedDescriptor
from ..errors import InputError, check_range
from ..formats import Formats
from ..images import Preprocessing
from ..kernels import Kernel
from ..model import Model
from ..pairs import Pairs
from ..tree import Node, rebuild, splits
from ..verification import best_threshold, both_kinds, pair_scores
from . import lessons
from .ensembles import Forester, scaled
from .lessons import Lesson
from .pool import feature_pool
from .settings import Settings
from .splitter import Candidates, Splitter
from .table import DistanceTable, measure

log = logging.getLogger(__name__)

# Of given pairs, the share that is kept from the trees to set the threshold on.
CALIBRATION_SHARE = 0.1


@dataclass(frozen=True)
class Trainer:
    preprocessing: Preprocessing
    settings: Settings = field(default_factory=Settings)
    formats: Formats = field(default_factory=Formats)

    def on_classes(self, data: Dataset) -> Model:
        data.need_two_classes()
        if len(data) == len(data.classes):
            raise InputError(f"{data.source}: no class has two images, so none can be called alike")
        rng = np.random.default_rng(self.settings.seed)
        model = self._learn(data, lessons.from_classes(data.labels, self.settings, rng), rng)
        return replace(model, trained_on=frozenset(data.digests()))

    def on_pairs(self, data: Dataset, pairs: Pairs, groups: Sequence[str] | None = None) -> Model:
        """A model of all ``pairs`` of ``data``'s images, which holds one for each group too."""
        check_range(f"{data.source}: the number of pairs", len(pairs), 2, limits.MAX_PAIRS)
        names = np.array(groups or (), object)
        parts = {name: pairs[names == name] for name in dict.fromkeys(names.tolist())}
        check_range(f"{data.source}: the number of groups", len(parts), 0, limits.MAX_TRAINED_GROUPS)
        for what, part in [("the", pairs), *((f"group {n!r}'s", p) for n, p in parts.items())]:
            if not both_kinds(part.same):
                kind = "same" if part.same.any() else "different"
                raise InputError(f'{data.source}: {what} pairs are all "{kind}"; both are needed')
        return replace(
            self._calibrated(data, pairs),
            groups={name: self._calibrated(data, part) for name, part in parts.items()},
            trained_on=frozenset(data.digests()),
        )

    def _calibrated(self, data: Dataset, pairs: Pairs) -> Model:
        rng = np.random.default_rng(self.settings.seed)
        used = lessons.choose(pairs.same, 1 - CALIBRATION_SHARE, rng)
        held = pairs[~used]
        model = self._learn(data, lessons.from_pairs(pairs[used], self.settings, rng), rng)
        if not both_kinds(held.same):
            log.warning("%s: too few pairs to hold some out, so no threshold is set", data.source)
            return model
        final = model.quantise() if model.has_integer_form else model
        similarities = final.similarity(pair_scores(final, data.images, held))
        return replace(model, threshold=best_threshold(similarities, held.same))

    def _learn(self, data: Dataset, course: Sequence[Lesson], rng: np.random.Generator) -> Model:
        bank, candidates = self.pool(rng)
        trees: list[Node] = []
        for remaining, lesson in zip(range(len(course), 0, -1), course, strict=True):
            count = (self.settings.tree_count - len(trees)) // remaining
            budget = self.settings.max_splits - len(splits(*trees))
            budget = budget * count // (self.settings.tree_count - len(trees))
            table = measure(bank, data.images, lesson.pairs)
            grown = self.fit(table, lesson, candidates, (count, budget), rng)
            trees += scaled(grown, count / self.settings.tree_count)
        used = sorted({split.feature for split in splits(*trees)})
        if self.settings.max_splits and not used:
            log.warning("%s: no feature tells the pairs apart; the model is empty", data.source)
        index = {old: new for new, old in enumerate(used)}
        trees = [rebuild(tree, test=lambda s: (index[s.feature], s.kernel)) for tree in trees]
        features = tuple(bank.features[old] for old in used)
        return Model(self.preprocessing, features, tuple(trees), self.formats)

    def pool(self, rng: np.random.Generator) -> tuple[FeatureBank, Candidates]:
        settings, image = self.settings, self.preprocessing
        families = feature_pool(settings.features, image, settings.paper)
        features = [feature for family in families for feature in family]
        if not features:
            raise InputError(f"images of {image.width}x{image.height} are too small for the features")
        descriptors = [feature.descriptor for feature in features]
        fixed = [each for each in descriptors if isinstance(each, FixedDescriptor)]
        if len(fixed) == len(features):
            # Train on the distances that the hardware will compute.
            formats, costs = self.formats, np.array([d.size_bytes(self.formats) for d in fixed])
        else:
            formats, costs = None, np.zeros(len(features))
        budget, sizes = settings.max_bytes or np.inf, [len(family) for family in families]
        if costs.min() > budget:
            raise InputError(f"max-bytes must be at least {costs.min()}, the size of one descriptor")
        members = np.repeat(np.arange(len(families)), sizes)
        candidates = Candidates(members, costs, budget, settings.candidates(max(sizes)), rng)
        return FeatureBank(features, formats), candidates

    def fit(
        self,
        table: DistanceTable,
        lesson: Lesson,
        candidates: Candidates,
        size: tuple[int, int],
        rng: np.random.Generator,
    ) -> list[Node]:
        """``size`` = (trees, splits) for measured pairs, with kernels in real units."""
        splitter = Splitter(table, self.settings.kernels(), candidates)
        forester = Forester(splitter, lesson.pairs.same, lesson.growing, self.settings)
        return [
            rebuild(
                tree,
                test=lambda s: (s.feature, cast(Kernel, s.kernel).scaled(table.spans[s.feature])),
            )
            for tree in forester.ensemble(*size, rng)
        ]
