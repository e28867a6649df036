"""The features that training chooses from."""

from itertools import product

import numpy as np

from ..descriptors.base import Feature
from ..descriptors.hog import Hog
from ..images import Preprocessing
from ..pixels import Rect

GRID_CELLS = 12
SIDES_IN_CELLS = (2, 4, 8)


def feature_pool(image: Preprocessing) -> list[Feature]:
    return [Feature(Hog(), rect) for rect in grid_rects(image.width, image.height)]


def grid_rects(width: int, height: int) -> list[Rect]:
    """Rectangles with corners on one grid, so that hardware needs sums only at those corners."""
    return [
        Rect(x, y, w, h)
        for (x, w, across), (y, h, down) in product(_spans(width), _spans(height))
        if max(across, down) <= 2 * min(across, down)
    ]


def _spans(side: int) -> list[tuple[int, int, int]]:
    """(start, length, length in cells) along one side of the image."""
    cells = min(GRID_CELLS, side)
    edges = np.linspace(0, side, cells + 1).round().astype(int).tolist()
    return [
        (edges[first], edges[first + size] - edges[first], size)
        for size in SIDES_IN_CELLS
        for first in range(0, cells - size + 1, max(1, size // 4))
    ]
