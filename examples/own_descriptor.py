"""Training with a descriptor and a kernel of your own. They work in float only."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from simkrt_model import Descriptor, Kernel, SimKRTClassifier


class MeanAndSpread(Descriptor):
    """The mean and the standard deviation of a rectangle's pixels, compared by city block."""

    def describe(self, images: np.ndarray, rects: Sequence[tuple[int, ...]]) -> np.ndarray:
        patches = [images[:, y : y + h, x : x + w].reshape(len(images), -1) for x, y, w, h in rects]
        return np.stack([np.c_[patch.mean(axis=1), patch.std(axis=1)] for patch in patches], axis=1)

    def distance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.abs(a - b).sum(axis=-1)


@dataclass(frozen=True)
class Cauchy(Kernel):
    radius: float

    def __call__(self, distance: np.ndarray) -> np.ndarray:
        return 1 / (1 + (distance / self.radius) ** 2)

    @classmethod
    def candidates(cls) -> Sequence[Self]:
        return [cls(radius) for radius in (0.1, 0.2, 0.4, 0.8)]

    def scaled(self, span: float) -> Self:
        return type(self)(self.radius * span)


digits = load_digits()
X_train, X_test, y_train, y_test = train_test_split(
    digits.images / 16, digits.target, train_size=500, test_size=200, random_state=0
)
classifier = SimKRTClassifier(features=[MeanAndSpread(), "hog"], kernel=Cauchy, max_splits=64)
accuracy = classifier.fit(X_train, y_train).score(X_test, y_test)
print(f"Accuracy {accuracy:.1%}")
