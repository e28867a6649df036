"""Which rectangles can share a comparator without ever stalling the pixels."""

from collections.abc import Sequence
from typing import NamedTuple

from simkrt_model.pixels import Rect

from .datapath import Datapath

# More inputs than this would make the collector's multiplexer the critical path.
MAX_SHARERS = 16
# From a rectangle's last sample to its first beat at the comparator.
HANDOVER_CYCLES = 2


class Span(NamedTuple):
    """The raster positions of a rectangle's first and last sample."""

    first: int
    last: int


def span(datapath: Datapath, rect: Rect) -> Span:
    x, y, width, height = datapath.window(rect)
    return Span(y * datapath.width + x, (y + height - 1) * datapath.width + x + width - 1)


def share_comparators(datapath: Datapath, rects: Sequence[Rect]) -> list[list[Rect]]:
    """Groups of rectangles, each in the order in which the raster completes them."""
    groups: list[list[Rect]] = []
    for rect in sorted(rects, key=lambda rect: span(datapath, rect).last):
        roomy = (group for group in groups if len(group) < MAX_SHARERS)
        home = next((group for group in roomy if keeps_up(datapath, [*group, rect])), None)
        if home is None:
            groups.append([rect])
        else:
            home.append(rect)
    return groups


def keeps_up(datapath: Datapath, group: Sequence[Rect]) -> bool:
    """True if each accumulator is emptied before the next image reaches its rectangle."""
    period = datapath.width * datapath.height
    if len(group) * datapath.service_cycles > period:
        return False
    free = 0
    for start in (0, period):  # the second image meets the backlog of the first
        for first, last in (span(datapath, rect) for rect in group):
            free = max(free, start + last + HANDOVER_CYCLES) + datapath.service_cycles
            if free > start + period + first:
                return False
    return True
