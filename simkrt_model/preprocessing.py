"""How a picture of any size becomes a model's input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from . import limits
from .errors import InputError, check_choice, check_range
from .pixels import grey_fixed

RESIZE_MODES = ("stretch", "crop", "pad")
# With no size given, the longer side is in this range, which is quick in software and hardware.
DEFAULT_SIDES = (16, 64)


@dataclass(frozen=True)
class Preprocessing:
    """How any image becomes a model's input. It is stored in the model."""

    width: int
    height: int
    channels: int = 1
    resize: str = "stretch"

    def __post_init__(self) -> None:
        check_range("image width", self.width, limits.MIN_SIDE, limits.MAX_SIDE)
        check_range("image height", self.height, limits.MIN_SIDE, limits.MAX_SIDE)
        check_choice("resize", self.resize, RESIZE_MODES)
        if self.channels not in (1, 3):
            raise InputError(f"images must have 1 or 3 channels, not {self.channels}")

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    @property
    def pixels(self) -> int:
        return self.width * self.height

    def __call__(self, image: Image.Image) -> np.ndarray:
        """Scale an ``L`` or ``RGB`` image, and give it this many channels."""
        size, method = (self.width, self.height), Image.Resampling.BILINEAR
        if self.resize == "crop":
            image = ImageOps.fit(image, size, method)
        elif self.resize == "pad" and _vanishes(image, size):
            image = Image.new(image.mode, size)
        elif self.resize == "pad":
            image = ImageOps.pad(image, size, method)
        else:
            image = image.resize(size, method)
        pixels = np.asarray(image).reshape(self.height, self.width, -1)
        if self.channels == 1:
            pixels = grey_fixed(pixels)[..., None].astype(np.uint8)
        return np.broadcast_to(pixels, self.shape)


def _vanishes(image: Image.Image, size: tuple[int, int]) -> bool:
    """True of a sliver that fits ``size`` with no pixels at all, which older Pillows refuse."""
    width, height = size
    return 0 in (
        round(image.height / image.width * width),
        round(image.width / image.height * height),
    )


def default_size(
    sizes: Sequence[tuple[int, int]], sides: tuple[int, int] = DEFAULT_SIDES
) -> tuple[int, int]:
    """The median shape of these images, with its longer side in the range ``sides``."""
    median = np.median(sizes, axis=0)
    scale = np.clip(median.max(), *sides) / median.max()
    width, height = np.rint(median * scale).clip(min=limits.MIN_SIDE).astype(int).tolist()
    return width, height
