"""The cycles that an engine would take for a query, in a steady stream of them."""

from ..gateware.engine.core import Capacity
from ..gateware.registers import MATCHES, image_words
from ..platforms.board import Board
from .packed import Packed

# The share of cycles in which the simulated SDRAM, which a processor shares, delivers a word.
SDRAM_SHARE = 0.87
# From the end of one image to the start of the next.
FETCH_CYCLES = 10
# The driver's accesses for a command and for each match; the ranker's cycles for a usual score.
COMMAND_CYCLES, MATCH_CYCLES, RANK_CYCLES = 110, 29, 16


def query_cycles(packed: Packed, capacity: Capacity, board: Board, prototypes: int) -> int:
    """The stages overlap, so the slowest decides. A serial line's time is not counted."""
    work, share = packed.work, SDRAM_SHARE if board.sdram else 1
    fetching = max(work.scan[capacity.pixels], image_words(packed.shape) / share) + FETCH_CYCLES
    groups = -(-prototypes // capacity.lanes)
    if prototypes > capacity.room(packed.words) and board.sdram:
        each = max(packed.words / share, work.measure)
        return round(fetching + work.describe + max(prototypes * each, groups * work.score))
    matching = groups * max(work.score, work.measure + capacity.lanes)
    answering = COMMAND_CYCLES + MATCH_CYCLES * min(prototypes, MATCHES) + RANK_CYCLES * prototypes
    return round(max(fetching, work.describe, matching, answering))
