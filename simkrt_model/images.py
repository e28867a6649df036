"""From an image file, however it was saved, to the pixels that a model sees."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from . import limits
from .errors import InputError, check_choice, check_range
from .formats import PIXEL_MAX
from .pixels import grey_fixed

log = logging.getLogger(__name__)

RESIZE_MODES = ("stretch", "crop", "pad")
# With no size given, images are scaled so that their longer side is in this range.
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
        elif self.resize == "pad":
            image = ImageOps.pad(image, size, method)
        else:
            image = image.resize(size, method)
        pixels = np.asarray(image).reshape(self.height, self.width, -1)
        if self.channels == 1:
            pixels = grey_fixed(pixels)[..., None].astype(np.uint8)
        return np.broadcast_to(pixels, self.shape)


def default_size(sizes: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """The median shape of these images, at a size that is quick in software and in hardware."""
    median = np.median(sizes, axis=0)
    scale = np.clip(median.max(), *DEFAULT_SIDES) / median.max()
    width, height = np.rint(median * scale).clip(min=limits.MIN_SIDE).astype(int).tolist()
    return width, height


@dataclass(frozen=True)
class ImageFile:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def is_image(self) -> bool:
        """True if the name or the content says so. A damaged image is an error, not a stray."""
        if Image.registered_extensions().get(self.path.suffix.lower()) in _PHOTO_FORMATS:
            return True
        try:
            with self._open() as image:
                return image.format not in _NOT_PICTURES
        except InputError as error:
            return not isinstance(error.__cause__, UnidentifiedImageError)

    def size(self) -> tuple[int, int]:
        """Width and height when upright."""
        with self._open() as image:
            on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if on_its_side else image.size

    def load(self, preprocessing: Preprocessing) -> np.ndarray:
        with self._open() as image:
            # JPEG can shrink as it decodes. Stop well above the target, so that it does not show.
            side = 8 * max(preprocessing.width, preprocessing.height)
            image.draft(None, (side, side))
            ImageOps.exif_transpose(image, in_place=True)
            return preprocessing(self._eight_bits(image))

    @contextmanager
    def _open(self) -> Iterator[Image.Image]:
        try:
            with warnings.catch_warnings(action="ignore"), Image.open(self.path) as image:
                yield image
        except InputError:
            raise
        except UnidentifiedImageError as error:
            raise InputError(f"{self}: damaged, or not an image") from error
        except Exception as error:  # Pillow's decoders raise many types on damaged files
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self}: cannot read this image: {cause}") from error

    def _eight_bits(self, image: Image.Image) -> Image.Image:
        if image.mode.startswith("I") or image.mode == "F":
            return Image.fromarray(self._narrow(np.asarray(image)))
        if image.has_transparency_data:
            page = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(page, image.convert("RGBA"))
        return image if image.mode in ("L", "RGB") else image.convert("RGB")

    def _narrow(self, values: np.ndarray) -> np.ndarray:
        """Deep grey values as bytes."""
        peak = values.max()
        if values.dtype.kind == "f":
            return as_bytes(values, str(self))
        if values.min() < 0 or peak > 0xFFFF or 0 < peak <= PIXEL_MAX:
            raise InputError(
                f"{self}: a deep image with values from {values.min()} to {peak}; "
                "scale it to 0..65535, or save it with 8 bits"
            )
        if 0 < peak < 1 << 12:
            log.warning("%s: very dark; if it holds 10- or 12-bit data, scale it to 16 bits", self)
        return np.rint(values / (0xFFFF / PIXEL_MAX)).astype(np.uint8)


def as_bytes(values: np.ndarray, name: str) -> np.ndarray:
    """Pixels from 0 to 255, or floats from 0 to 1, as ``uint8``."""
    low, peak = values.min(), values.max()
    if not 0 <= low <= peak <= PIXEL_MAX:
        raise InputError(f"{name}: pixels must run from 0 to 1 or 0 to 255, not {low} to {peak}")
    if values.dtype.kind in "fb":
        values = np.rint(values * (PIXEL_MAX if peak <= 1 else 1))
    return values.astype(np.uint8)


# Pillow also claims names such as .h5, .pdf and .mpg; only these make a file a picture by name.
_PHOTO_FORMATS = {"AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TGA", "TIFF", "WEBP"}
# Pillow recognises these, but cannot decode them without outside help.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
