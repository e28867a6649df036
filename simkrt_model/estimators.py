"""The Python interface, in scikit-learn's conventions."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import evaluation, verification
from .dataset import Dataset
from .errors import InputError, check_choice, check_range
from .formats import PIXEL_MAX
from .images import Preprocessing, default_size, from_array, split_array
from .knn import NOBODY
from .learning.settings import Settings
from .learning.training import Trainer
from .lmlml.settings import MetricSettings
from .lmlml.training import MetricTrainer
from .methods import AnyModel
from .pairs import Pairs
from .prototypes import SELECTIONS, select_prototypes
from .vectors import VectorInput, as_vectors, split_vectors

_COUNTS = (
    "trees",
    "max_splits",
    "max_bytes",
    "pair_count",
    "prototypes",
    "neighbors",
    "dimensions",
    "local_metrics",
    "rank",
)
_AMOUNTS = ("anchor", "threshold", "shrinkage", "margin", "regulariser", "beta")
_SWITCHES = ("mirror", "normalise")


class _Estimator(ClassifierMixin, BaseEstimator):
    """What all estimators share."""

    model_: AnyModel
    image_shape: tuple[int, ...] | None
    size: tuple[int, int] | None
    resize: str
    random_state: Any

    def pair_score(self, pairs: np.ndarray) -> np.ndarray:
        """The similarity of each of (count, 2, ...) pairs of images, from 0 to 1."""
        check_is_fitted(self)
        return self._similarities(self.model_, pairs)

    def _similarities(self, model: AnyModel, pairs: np.ndarray) -> np.ndarray:
        images, comparator = self._load(self._unpaired(pairs)), model.best_form()
        scores = verification.pair_scores(comparator, images, _neighbours(np.ones(len(pairs))))
        return comparator.similarity(scores)

    @abstractmethod
    def _trainer(self, images: np.ndarray) -> Any:
        """The method's trainer, having settled how images are read from these training ones."""

    def _unpaired(self, pairs: np.ndarray) -> np.ndarray:
        pairs = np.asarray(pairs)
        if pairs.ndim < 3 or pairs.shape[1] != 2:
            raise InputError(f"pairs must have the shape (count, 2, ...), not {pairs.shape}")
        return pairs.reshape(2 * len(pairs), *pairs.shape[2:])

    def _new_seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _settle_images(self, images: np.ndarray, uses_colour: bool) -> Preprocessing:
        shaped = self._shaped(images, self.image_shape)
        first = split_array(np.zeros(shaped.shape, np.uint8), "X")[0]
        # Later batches must be read on this scale, however dark or bright they are.
        self._unit_range = _in_unit_range(shaped)
        self._shape, self.n_features_in_ = shaped.shape[1:], shaped[0].size
        channels = 3 if first.pixels.shape[2] > 1 and uses_colour else 1
        width, height = self.size or default_size([first.size()])
        self._preprocessing = Preprocessing(width, height, channels, self.resize)
        return self._preprocessing

    def _check_types(self) -> None:
        for name, value in self.get_params().items():
            if value is not None and name in _COUNTS and not isinstance(value, Integral):
                raise InputError(f"{name} must be a whole number or None, not {value!r}")
            if value is not None and name in _AMOUNTS and not isinstance(value, Real):
                raise InputError(f"{name} must be a number or None, not {value!r}")
            if value is not None and name in _SWITCHES and not isinstance(value, bool):
                raise InputError(f"{name} must be True, False or None, not {value!r}")
        size = np.asarray(self.size)
        if self.size is not None and (size.shape != (2,) or size.dtype.kind not in "iu"):
            raise InputError(f"size must be (width, height), not {self.size!r}")

    @staticmethod
    def _shaped(images: np.ndarray, shape: tuple[int, ...] | None) -> np.ndarray:
        images = np.asarray(images)
        if images.size == 0:
            raise InputError("X holds no images")
        if images.ndim != 2:
            return images
        shape = shape or (math.isqrt(images.shape[1]),) * 2
        if math.prod(shape) != images.shape[1]:
            raise InputError(
                f"X: rows of {images.shape[1]} values are not images of shape {shape}; "
                "give image_shape, or X as (count, height, width)"
            )
        return images.reshape(len(images), *shape)

    def _load(self, images: np.ndarray) -> np.ndarray:
        images = self._shaped(images, self._shape)
        if images.dtype.kind == "f":
            unit = self._unit_range or (_in_unit_range(images) and (images % 1).any())
            # A scaler fitted on other images overshoots a little; much more is another scale.
            scaled = images * (PIXEL_MAX if unit else 1)
            if not -PIXEL_MAX / 2 <= scaled.min() <= scaled.max() <= 2 * PIXEL_MAX:
                raise InputError(
                    f"X: pixels must run from 0 to {1 if unit else PIXEL_MAX}, "
                    f"not {images.min()} to {images.max()}"
                )
            images = np.rint(scaled).clip(0, PIXEL_MAX).astype(np.uint8)
        return from_array(images, self._preprocessing, "X")


class _Classifier(_Estimator):
    """The vote among prototypes, whichever method learns the similarity."""

    prototypes: int | None
    select: str
    neighbors: int
    threshold: float | None
    unknown: Any

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Learn the similarity, and take the prototypes from ``X``."""
        trainer = self._trainer(X)
        self._check_vote()
        data, classes = self._labelled(X, y)
        self.model_, self._seed = trainer.on_classes(data), trainer.settings.seed
        return self._keep(*self._chosen(data, classes))

    def enrol(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Add prototypes, of new classes or known ones, with no retraining."""
        check_is_fitted(self)
        images, labels = self._chosen(*self._labelled(X, y))
        if (labels.dtype.kind in "OUS") != (self._labels.dtype.kind in "OUS"):
            raise InputError("y: labels must be all text or all numbers, as they were in fit")
        return self._keep(np.r_[self._gallery.images, images], np.r_[self._labels, labels])

    def remove(self, labels: Sequence[Any]) -> Self:
        """Forget these classes."""
        check_is_fitted(self)
        if strangers := set(np.atleast_1d(labels).tolist()) - set(self.classes_.tolist()):
            raise InputError(f"no class {strangers.pop()!r} is enrolled")
        kept = ~np.isin(self._labels, labels)
        return self._keep(self._gallery.images[kept], self._labels[kept])

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Each image's class, or ``unknown`` where its similarity is below ``threshold``."""
        check_is_fitted(self)
        self._check_vote()
        if not len(self._gallery):
            raise InputError("no class is enrolled")
        model, images = self.model_.best_form(), self._load(X)
        votes = evaluation.classify(model, images, self._gallery, self.neighbors, self.threshold)
        if not (votes.labels == NOBODY).any():
            return self.classes_[votes.labels]
        answers = [*self.classes_.tolist(), self.unknown]
        alike = type(self.unknown) is type(answers[0])
        return np.array(answers, None if alike else object)[votes.labels]

    def score(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> float:
        """The share of right answers. "Unknown" is right only where ``y`` is ``unknown``."""
        answers = zip(self.predict(X).tolist(), column_or_1d(y).tolist(), strict=True)
        return float(np.average([got == want for got, want in answers], weights=sample_weight))

    def _check_vote(self) -> None:
        self._check_types()
        evaluation.Protocol(self.prototypes, self.neighbors)  # checks their ranges
        check_choice("select", self.select, SELECTIONS)
        if self.select == "cluster" and self.prototypes is None:
            raise InputError("select='cluster' needs prototypes, the number to keep of each class")
        if self.threshold is not None:
            check_range("threshold", self.threshold, 0, 1)

    def _labelled(self, images: np.ndarray, y: np.ndarray) -> tuple[Dataset, np.ndarray]:
        images, y = self._load(images), column_or_1d(y)
        if len(y) != len(images):
            raise InputError(f"X has {len(images)} images, but y has {len(y)} labels")
        check_classification_targets(y)
        return _dataset(images, y)

    def _chosen(self, data: Dataset, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = self.prototypes or (1 if self.select == "template" else None)
        if count is not None:
            data = select_prototypes(data, count, self.select, self.model_, self._seed)
        return data.images, classes[data.labels]

    def _keep(self, images: np.ndarray, labels: np.ndarray) -> Self:
        self._labels = labels
        self._gallery, self.classes_ = _dataset(images, labels)
        return self


class _Verifier(_Estimator):
    """The decision on pairs, whichever method learns the similarity."""

    def fit(self, pairs: np.ndarray, y: np.ndarray, groups: Sequence[Any] | None = None) -> Self:
        """Learn the similarity, and set the threshold on pairs that are held out."""
        same = _same(y, pairs)
        trainer = self._trainer(self._unpaired(pairs))
        images = self._load(self._unpaired(pairs))
        data, _ = _dataset(images, np.zeros(len(images)))
        self.model_ = trainer.on_pairs(data, _neighbours(same), _names(groups, pairs))
        self.classes_ = np.unique(y)
        return self

    @property
    def threshold_(self) -> float:
        """The least similarity that counts as "same"."""
        return _threshold(self.model_)

    def calibrate_threshold(self, pairs: np.ndarray, y: np.ndarray) -> Self:
        """Set the main model's threshold afresh, on pairs that it was not trained on."""
        similarities = self.pair_score(pairs)
        return self.set_threshold(verification.best_threshold(similarities, _same(y, pairs)))

    def set_threshold(self, threshold: float) -> Self:
        """Give the main model's threshold, a similarity."""
        check_is_fitted(self)
        check_range("threshold", threshold, 0, 1)
        self.model_ = replace(self.model_, threshold=float(threshold))
        return self

    def decision_function(
        self, pairs: np.ndarray, groups: Sequence[Any] | None = None
    ) -> np.ndarray:
        """Similarity less the threshold, by the model of each pair's group if it has one."""
        check_is_fitted(self)
        pairs, margins = np.asarray(pairs), np.empty(len(pairs))
        names = np.array(_names(groups, pairs) or np.full(len(pairs), None), object)
        for name in set(names):
            model, members = self.model_.groups.get(name, self.model_), names == name
            margins[members] = self._similarities(model, pairs[members]) - _threshold(model)
        return margins

    def predict(self, pairs: np.ndarray, groups: Sequence[Any] | None = None) -> np.ndarray:
        same = self.decision_function(pairs, groups) >= 0
        return self.classes_[same.astype(int)]


class _Trees(_Estimator):
    """The trees' parameters. One that is left at None takes the preset's value."""

    def __init__(
        self,
        *,
        image_shape: tuple[int, ...] | None = None,
        size: tuple[int, int] | None = None,
        resize: str = "stretch",
        preset: str = "default",
        features: Any = None,
        kernel: Any = None,
        ensemble: str | None = None,
        trees: int | None = None,
        max_splits: int | None = None,
        max_bytes: int | None = None,
        prune: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.image_shape = image_shape
        self.size = size
        self.resize = resize
        self.preset = preset
        self.features = features
        self.kernel = kernel
        self.ensemble = ensemble
        self.trees = trees
        self.max_splits = max_splits
        self.max_bytes = max_bytes
        self.prune = prune
        self.random_state = random_state

    def _trainer(self, images: np.ndarray, **choices: Any) -> Trainer:
        names = ("features", "kernel", "ensemble", "trees", "max_splits", "max_bytes", "prune")
        self._check_types()
        choices |= {name: getattr(self, name) for name in names}
        settings = Settings.of_preset(self.preset, seed=self._new_seed(), **choices)
        return Trainer(self._settle_images(images, settings.uses_colour), settings)


class SimKRTClassifier(_Trees, _Classifier):
    """Learns a similarity from labelled images, and classifies by the nearest prototypes.

    ``X`` is (count, height, width), (count, height, width, channels), or flat rows of
    ``image_shape``. ``model_`` is the learned model, which ``save_model`` writes.
    """

    def __init__(
        self,
        *,
        image_shape: tuple[int, ...] | None = None,
        size: tuple[int, int] | None = None,
        resize: str = "stretch",
        preset: str = "default",
        features: Any = None,
        kernel: Any = None,
        ensemble: str | None = None,
        trees: int | None = None,
        max_splits: int | None = None,
        max_bytes: int | None = None,
        prune: bool | None = None,
        random_state: Any = 0,
        pair_count: int | None = None,
        anchor: float | None = None,
        prototypes: int | None = None,
        select: str = "random",
        neighbors: int = 3,
        threshold: float | None = None,
        unknown: Any = None,
    ) -> None:
        super().__init__(
            image_shape=image_shape,
            size=size,
            resize=resize,
            preset=preset,
            features=features,
            kernel=kernel,
            ensemble=ensemble,
            trees=trees,
            max_splits=max_splits,
            max_bytes=max_bytes,
            prune=prune,
            random_state=random_state,
        )
        self.pair_count = pair_count
        self.anchor = anchor
        self.prototypes = prototypes
        self.select = select
        self.neighbors = neighbors
        self.threshold = threshold
        self.unknown = unknown

    def _trainer(self, images: np.ndarray, **choices: Any) -> Trainer:
        return super()._trainer(images, pairs=self.pair_count, anchor=self.anchor, **choices)


class SimKRTVerifier(_Trees, _Verifier):
    """Learns from pairs of images, (count, 2, ...), whether two show the same thing.

    Labels are 1 for "same" and 0 or -1 for "different". ``groups`` names a group for each pair:
    each group gets a model of its own.
    """


class _Metrics(_Estimator):
    """LMLML's parameters, as in ``MetricSettings``. Rows are vectors, unless of ``image_shape``."""

    def __init__(
        self,
        *,
        image_shape: tuple[int, ...] | None = None,
        size: tuple[int, int] | None = None,
        resize: str = "stretch",
        features: Any = None,
        dimensions: int = MetricSettings.dimensions,
        local_metrics: int = MetricSettings.local_metrics,
        rank: int | None = None,
        mirror: bool | None = None,
        normalise: bool | None = None,
        shrinkage: float | None = None,
        margin: float | None = None,
        regulariser: float | None = None,
        beta: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.image_shape = image_shape
        self.size = size
        self.resize = resize
        self.features = features
        self.dimensions = dimensions
        self.local_metrics = local_metrics
        self.rank = rank
        self.mirror = mirror
        self.normalise = normalise
        self.shrinkage = shrinkage
        self.margin = margin
        self.regulariser = regulariser
        self.beta = beta
        self.random_state = random_state

    def pair_distance(self, pairs: np.ndarray) -> np.ndarray:
        """The learned distance of each pair. Training puts the middle of the margin at 1."""
        return np.sqrt(1 / self.pair_score(pairs) - 1)

    def get_metric(self) -> Callable[[np.ndarray, np.ndarray], float]:
        """``pair_distance`` as a function of two samples, which a later ``fit`` leaves alone."""
        check_is_fitted(self)
        fitted = copy(self)
        return lambda u, v: float(fitted.pair_distance(np.stack([u, v])[None])[0])

    def _trainer(self, images: np.ndarray) -> MetricTrainer:
        self._check_types()
        names = (field.name for field in fields(MetricSettings) if field.name != "seed")
        choices = {name: getattr(self, name) for name in names}
        settings = MetricSettings.of(seed=self._new_seed(), **choices)
        self._vectors = None
        if np.ndim(images) != 2 or self.image_shape is not None:
            return MetricTrainer(self._settle_images(images, settings.uses_colour), settings)
        if self.features is not None or self.size is not None:
            raise InputError("features and size are for images; give image_shape too")
        self.n_features_in_ = as_vectors(np.asarray(images), "X").shape[1]
        self._vectors = VectorInput(self.n_features_in_)
        return MetricTrainer(self._vectors, settings)

    def _load(self, images: np.ndarray) -> np.ndarray:
        if self._vectors is None:
            return super()._load(images)
        return self._vectors.load(split_vectors(np.asarray(images), "X"))


class LMLMLClassifier(_Metrics, _Classifier):
    """As ``SimKRTClassifier``, with local metrics. ``X`` may also be (count, length) vectors."""

    def __init__(
        self,
        *,
        image_shape: tuple[int, ...] | None = None,
        size: tuple[int, int] | None = None,
        resize: str = "stretch",
        features: Any = None,
        dimensions: int = MetricSettings.dimensions,
        local_metrics: int = MetricSettings.local_metrics,
        rank: int | None = None,
        mirror: bool | None = None,
        normalise: bool | None = None,
        shrinkage: float | None = None,
        margin: float | None = None,
        regulariser: float | None = None,
        beta: float | None = None,
        random_state: Any = 0,
        prototypes: int | None = None,
        select: str = "random",
        neighbors: int = 3,
        threshold: float | None = None,
        unknown: Any = None,
    ) -> None:
        super().__init__(
            image_shape=image_shape,
            size=size,
            resize=resize,
            features=features,
            dimensions=dimensions,
            local_metrics=local_metrics,
            rank=rank,
            mirror=mirror,
            normalise=normalise,
            shrinkage=shrinkage,
            margin=margin,
            regulariser=regulariser,
            beta=beta,
            random_state=random_state,
        )
        self.prototypes = prototypes
        self.select = select
        self.neighbors = neighbors
        self.threshold = threshold
        self.unknown = unknown


class LMLMLVerifier(_Metrics, _Verifier):
    """As ``SimKRTVerifier``, with local metrics. Pairs may also be (count, 2, length) vectors."""


def _in_unit_range(images: np.ndarray) -> bool:
    """Floats meant to run from 0 to 1, though they may overshoot."""
    return images.dtype.kind == "f" and bool(np.nanmax(images) <= 2)


def _threshold(model: AnyModel) -> float:
    return 0.5 if model.threshold is None else model.threshold


def _dataset(images: np.ndarray, y: np.ndarray) -> tuple[Dataset, np.ndarray]:
    classes, labels = np.unique(y, return_inverse=True)
    names = tuple(f"X[{index}]" for index in range(len(images)))
    return Dataset(images, labels, tuple(map(str, classes)), names, "X"), classes


def _neighbours(same: np.ndarray) -> Pairs:
    first = 2 * np.arange(len(same))
    return Pairs(first, first + 1, same)


def _same(y: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    y = column_or_1d(y)
    values = set(y.tolist())
    if len(y) != len(pairs) or not (values <= {0, 1} or values <= {-1, 1}):
        raise InputError('y must hold, for each pair, 1 for "same" or else 0 or -1')
    return y == 1


def _names(groups: Sequence[Any] | None, pairs: np.ndarray) -> list[str] | None:
    if groups is not None and len(groups) != len(pairs):
        raise InputError(f"there are {len(pairs)} pairs, but {len(groups)} groups")
    return None if groups is None else [str(group) for group in groups]
