"""From an image file, however it was saved, to the pixels that a model sees."""

import logging
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from math import ceil, prod

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from . import limits
from .archive import AnyPath
from .errors import InputError, check_choice, check_range
from .formats import PIXEL_MAX
from .pixels import grey_fixed
from .threads import in_threads

log = logging.getLogger(__name__)

RESIZE_MODES = ("stretch", "crop", "pad")
# With no size given, the longer side is in this range, which is quick in software and hardware.
DEFAULT_SIDES = (16, 64)
# Smaller images spend their time in Python, where threads only take turns, at half the speed.
THREADED_PIXELS = 200 * 200

# Left, top, right and bottom, in the upright image. Right and bottom lie just outside.
Box = tuple[int, int, int, int]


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


def default_size(
    sizes: Sequence[tuple[int, int]], sides: tuple[int, int] = DEFAULT_SIDES
) -> tuple[int, int]:
    """The median shape of these images, with its longer side in the range ``sides``."""
    median = np.median(sizes, axis=0)
    scale = np.clip(median.max(), *sides) / median.max()
    width, height = np.rint(median * scale).clip(min=limits.MIN_SIDE).astype(int).tolist()
    return width, height


class ImageSource(ABC):
    """One image, wherever it is kept. ``str`` gives its name."""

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

    def __str__(self) -> str:
        return str(self.path) + ("[{},{},{},{}]".format(*self.box) if self.box else "")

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
            whole = _eight_bits(image, str(self))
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
                Image.open(stream) as image,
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
        return _shrink(_eight_bits(image, self.name), _kept_size(image.size))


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
    pixels = _narrow(shaped, name) if deep else as_bytes(shaped, name)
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


def _eight_bits(image: Image.Image, name: str) -> Image.Image:
    if image.mode == "F":
        return Image.fromarray(as_bytes(np.asarray(image), name))
    if image.mode.startswith("I"):
        return Image.fromarray(_narrow(np.asarray(image), name))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _narrow(values: np.ndarray, name: str) -> np.ndarray:
    """16-bit values as bytes."""
    low, peak = values.min(), values.max()
    if low < 0 or peak > 0xFFFF or 0 < peak <= PIXEL_MAX:
        raise InputError(
            f"{name}: a deep image with values from {low} to {peak}; "
            "scale it to 0..65535, or save it with 8 bits"
        )
    if 0 < peak < 1 << 12:
        log.warning("%s: very dark; if it holds 10- or 12-bit data, scale it to 16 bits", name)
    return np.rint(np.arange(0x10000) / (0xFFFF / PIXEL_MAX)).astype(np.uint8)[values]


def as_bytes(values: np.ndarray, name: str) -> np.ndarray:
    """Pixels from 0 to 255, or floats from 0 to 1, as ``uint8``."""
    low, peak = values.min(), values.max()
    if not 0 <= low <= peak <= PIXEL_MAX:
        raise InputError(f"{name}: pixels must run from 0 to 1 or 0 to 255, not {low} to {peak}")
    if values.dtype.kind in "fb":
        values = np.rint(values * (PIXEL_MAX if peak <= 1 else 1))
    return values.astype(np.uint8, copy=False)


_ORIENTATION = ExifTags.Base.Orientation
_JPEG = ("JPEG", "MPO")
# Pillow also claims names such as .h5, .pdf and .mpg; only these make a file a picture by name.
_PHOTO_FORMATS = {"AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TGA", "TIFF", "WEBP"}
# Pillow recognises these, but cannot decode them without outside help.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
