"""Reading images, from files however they were saved, and from arrays."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from math import ceil, prod
from pathlib import PurePath
from typing import ClassVar

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from . import limits
from .archive import AnyPath
from .bitdepth import as_bytes, eight_bits, from_16_bits
from .errors import InputError, check_range
from .preprocessing import Preprocessing
from .threads import in_threads

# Smaller images spend their time in Python, where threads only take turns, at half the speed.
THREADED_PIXELS = 200 * 200

# Left, top, right and bottom, in the upright image. Right and bottom lie just outside.
Box = tuple[int, int, int, int]


class ImageSource(ABC):
    """One image, wherever it is kept. ``str`` gives its name."""

    @property
    def file_name(self) -> str:
        return PurePath(str(self)).name

    @abstractmethod
    def size(self) -> tuple[int, int]:
        """Width and height when upright."""

    @abstractmethod
    def picture(self) -> Image.Image:
        """Upright, ``L`` or ``RGB``, and shrunk if large. No model has a say in it."""

    def load(self, preprocessing: Preprocessing) -> np.ndarray:
        return preprocessing(self.picture())


@dataclass(frozen=True)
class ImageFile(ImageSource):
    """A file on disk or in a zip, or the part of it in ``box``."""

    path: AnyPath
    box: Box | None = None

    # The formats that it may have; None for any.
    formats: ClassVar[tuple[str, ...] | None] = None

    def __str__(self) -> str:
        return str(self.path) + ("[{},{},{},{}]".format(*self.box) if self.box else "")

    @property
    def file_name(self) -> str:
        return self.path.name

    def is_image(self) -> bool:
        """True if the name or the content says so. A damaged image is an error, not a stray."""
        if without_ending(self.path.name) != self.path.name:
            return True
        try:
            with self._open() as image:
                return image.format not in _NOT_PICTURES
        except InputError as error:
            return not isinstance(error.__cause__, UnidentifiedImageError)

    def size(self) -> tuple[int, int]:
        with self._open() as image:
            return self._size(image)

    def picture(self) -> Image.Image:
        with self._open() as image:
            size, stored_width = self._size(image), image.width
            kept = _kept_size(size)
            if kept != size:  # JPEG can shrink as it decodes
                share = kept[0] / size[0]
                image.draft(None, (ceil(image.width * share), ceil(image.height * share)))
            scale = image.width / stored_width if kept != size and image.format in _JPEG else 1
            ImageOps.exif_transpose(image, in_place=True)
            whole = eight_bits(image, str(self))
            if self.box:
                left, top, right, bottom = (side * scale for side in self.box)
                whole = whole.crop((left, top, right, bottom))
            return _shrink(whole, kept)

    def _size(self, image: Image.Image) -> tuple[int, int]:
        if self.box:
            left, top, right, bottom = self.box
            return right - left, bottom - top
        # Pillow gives a TIFF's size as upright already.
        turned = image.format != "TIFF" and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8)
        return (image.height, image.width) if turned else image.size

    @contextmanager
    def _open(self) -> Iterator[Image.Image]:
        try:
            with (
                warnings.catch_warnings(action="ignore"),
                self.path.open("rb") as stream,
                Image.open(stream, formats=self.formats) as image,
            ):
                yield image
        except InputError:
            raise
        except UnidentifiedImageError as error:
            raise InputError(f"{self.path}: damaged, or not an image") from error
        except Exception as error:  # Pillow's decoders raise many types on damaged files
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self.path}: cannot read this image: {cause}") from error


@dataclass(frozen=True, eq=False)
class ImageArray(ImageSource):
    """``uint8`` pixels in memory: (height, width, channels), with 1, 3 or 4 channels."""

    pixels: np.ndarray
    name: str

    def __str__(self) -> str:
        return self.name

    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def picture(self) -> Image.Image:
        image = Image.fromarray(self.pixels[..., 0] if self.pixels.shape[2] == 1 else self.pixels)
        return _shrink(eight_bits(image, self.name), _kept_size(image.size))


def from_array(images: np.ndarray, preprocessing: Preprocessing, name: str) -> np.ndarray:
    """A model's input from an array of images, exactly as if each had been a file."""
    return load_images(split_array(images, name), preprocessing)


def split_array(images: np.ndarray, name: str) -> list[ImageArray]:
    """The images in an array. The range of values is judged once, so a dark image stays dark."""
    images = np.asarray(images)
    shaped = images[..., None] if images.ndim == 3 else images
    if shaped.ndim != 4 or shaped.shape[3] not in (1, 3, 4) or shaped.size == 0:
        raise InputError(
            f"{name}: images must have the shape (count, height, width) or "
            f"(count, height, width, channels) with 1, 3 or 4 channels, not {images.shape}"
        )
    if images.dtype.kind not in "buif":
        raise InputError(f"{name}: pixels must be numbers, not {images.dtype}")
    check_range(f"{name}: the number of images", len(images), 1, limits.MAX_IMAGES)
    deep = images.dtype.kind == "u" and images.dtype.itemsize == 2
    pixels = from_16_bits(shaped, name) if deep else as_bytes(shaped, name)
    return [ImageArray(image, f"{name}[{index}]") for index, image in enumerate(pixels)]


def load_images(files: Sequence[ImageSource], preprocessing: Preprocessing) -> np.ndarray:
    needed = len(files) * preprocessing.pixels * preprocessing.channels
    if needed > limits.MAX_LOADED_BYTES:
        raise InputError(
            f"{files[0]} and the rest: {len(files):,} images of this size need "
            f"{needed / 2**30:.1f} GiB, and the most is {limits.MAX_LOADED_BYTES >> 30}; "
            "use fewer or smaller images"
        )
    images = np.empty((len(files), *preprocessing.shape), np.uint8)
    large = any(prod(file.size()) >= THREADED_PIXELS for file in files[:: len(files) // 8 + 1])
    loaded = in_threads(
        lambda file: file.load(preprocessing), files, "reading images", threads=large
    )
    for index, image in enumerate(loaded):
        images[index] = image
    return images


def without_ending(name: str) -> str:
    """``cat.12`` from ``cat.12.jpg``; but ``subject01.happy`` has no ending of an image."""
    stem, _, ending = name.rpartition(".")
    return stem if stem and f".{ending.lower()}" in _photo_endings() else name


@cache
def _photo_endings() -> frozenset[str]:
    known = Image.registered_extensions()
    return frozenset(ending for ending in known if known[ending] in _PHOTO_FORMATS)


def _kept_size(size: tuple[int, int]) -> tuple[int, int]:
    """A large photograph keeps as much as the largest model could see."""
    if min(size) < 2 * limits.MAX_SIDE:
        return size
    scale = limits.MAX_SIDE / min(size)
    return round(size[0] * scale), round(size[1] * scale)


def _shrink(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image.resize(size, Image.Resampling.BILINEAR, reducing_gap=2)


_ORIENTATION = ExifTags.Base.Orientation
_JPEG = ("JPEG", "MPO")
# Pillow also claims names such as .h5, .pdf and .mpg; only these make a file a picture by name.
_PHOTO_FORMATS = {"AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TGA", "TIFF", "WEBP"}
# Pillow recognises these, but cannot decode them without outside help.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
