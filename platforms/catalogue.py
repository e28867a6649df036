"""Finding a board by its name."""

from importlib import import_module

from simkrt_model.errors import check_choice

from .board import Board

# Each board's package, which is imported only when asked for, and its name there.
BOARDS = {
    "stratix2": ("stratix2", "STRATIX2"),
    "ulx3s": ("ulx3s", "ULX3S_85F"),
    "ulx3s-25f": ("ulx3s", "ULX3S_25F"),
}


def find_board(name: str) -> Board:
    check_choice("platform", name, tuple(BOARDS))
    package, board = BOARDS[name]
    return getattr(import_module(f".{package}", __package__), board)
