"""Pixels of any depth and type, as bytes."""

import logging

import numpy as np
from PIL import Image

from .errors import InputError
from .formats import PIXEL_MAX

log = logging.getLogger(__name__)


def eight_bits(image: Image.Image, name: str) -> Image.Image:
    """``L`` or ``RGB``, and laid on white if transparent."""
    if image.mode == "F":
        return Image.fromarray(as_bytes(np.asarray(image), name))
    if image.mode.startswith("I"):
        return Image.fromarray(from_16_bits(np.asarray(image), name))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def from_16_bits(values: np.ndarray, name: str) -> np.ndarray:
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
