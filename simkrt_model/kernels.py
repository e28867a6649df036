"""Kernels turn a distance into the share of a membership that goes left, to "alike"."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from .errors import InputError, check_range
from .formats import Formats, round_shift

# No distance comes near this; it bounds the widths that a damaged model file can ask for.
MAX_DISTANCE = 256


class Kernel(ABC):
    """A function from distance to [0, 1]."""

    @abstractmethod
    def __call__(self, distance: np.ndarray) -> np.ndarray: ...

    @classmethod
    @abstractmethod
    def candidates(cls) -> Sequence[Self]:
        """The settings that training tries, for distances that run from 0 to 1."""

    @abstractmethod
    def scaled(self, span: float) -> Self:
        """The same curve, for distances that run from 0 to ``span``."""

    def quantise(self, formats: Formats) -> "FixedKernel":
        raise InputError(f"kernel {type(self).__name__} works in float only")


@dataclass(frozen=True)
class Ramp:
    """The integer form of a piecewise-linear kernel: 0 from ``end`` up, 1 from ``width`` below."""

    end: int
    width: int
    formats: Formats

    @property
    def shift(self) -> int:
        """Fraction bits of ``slope``: enough that the ramp reaches one exactly."""
        return self.width.bit_length()

    @property
    def slope(self) -> int:
        return round((self.formats.kernel_one << self.shift) / self.width)

    def __call__(self, distance: np.ndarray) -> np.ndarray:
        return round_shift(np.clip(self.end - distance, 0, self.width) * self.slope, self.shift)


FixedKernel = Ramp


@dataclass(frozen=True)
class Linear(Kernel):
    """1 below ``a - b``, 0 from ``a + b`` up, and a straight line between."""

    a: float
    b: float
    kind: Literal["linear"] = "linear"

    def __post_init__(self) -> None:
        check_range("a kernel's a", self.a, 0, MAX_DISTANCE)
        check_range("a kernel's b", self.b, 0, MAX_DISTANCE)

    def __call__(self, distance: np.ndarray) -> np.ndarray:
        if self.b == 0:
            return (distance < self.a).astype(np.float64)
        return np.clip(self.a + self.b - distance, 0, 2 * self.b) / (2 * self.b)

    @classmethod
    def candidates(cls) -> Sequence[Self]:
        edges = np.arange(16) / 16
        return [cls((lo + hi) / 2, (hi - lo) / 2) for hi in edges[1:] for lo in edges if lo < hi]

    def scaled(self, span: float) -> Self:
        return type(self)(float(self.a * span), float(self.b * span))

    def quantise(self, formats: Formats) -> Ramp:
        one = formats.distance_one
        start, end = round((self.a - self.b) * one), round((self.a + self.b) * one)
        if start == end:
            # Between whole numbers, a step is a ramp of width one.
            return Ramp(int(np.ceil(self.a * one)), 1, formats)
        return Ramp(end, end - start, formats)
