"""Choosing between the network and an engine, and how large an engine."""

from collections.abc import Iterator
from dataclasses import replace

from simkrt_model.errors import FitError, InputError, check_choice
from simkrt_model.methods import AnyModel
from simkrt_model.model import Model

from . import fit
from .engine.methods import pack
from .engine.packed import Packed
from .engine.sizing import EngineOptions, choose_capacity
from .gateware.engine.core import Capacity
from .gateware.registers import shortages
from .platforms.board import Board
from .suitability import for_network

ARCHITECTURES = ("auto", "network", "engine")
# (lanes, prototypes on chip, snug), for a part that the usual engine is too large for.
SMALLER = ((3, 24, False), (3, 24, True), (1, 8, True), (1, 1, True))


def choose(
    model: AnyModel, board: Board, arch: str = "auto", options: EngineOptions | None = None
) -> Capacity | None:
    """The engine's capacity, or None for the network. It may still be too large for ``board``.

    ``auto`` is the network where that fits, unless ``options`` ask something of an engine.
    LMLML has no network.
    """
    check_choice("arch", arch, ARCHITECTURES)
    options = options or EngineOptions()
    asked = options != EngineOptions()
    if arch == "network" and asked:
        raise InputError("lanes and capacities are an engine's; leave them or --arch network out")
    optional = arch == "auto" and not asked and isinstance(model, Model)
    if arch == "network":
        for_network(model)
        return None
    if optional and fit.network_fits(for_network(model), board):
        return None
    packed = pack(model.quantise())
    for capacity in _candidates(packed, board, options):
        if fit.engine_fits(packed, capacity, board):
            return capacity
    # The network's advice is the more useful, where not even the least engine fits.
    return None if optional else capacity


def _candidates(packed: Packed, board: Board, options: EngineOptions) -> Iterator[Capacity]:
    """The largest first. What the user asked for is never made smaller."""
    usual = choose_capacity(packed, options, board.device)
    if lacking := list(shortages(packed.needs, usual.limits)):
        raise FitError(f"the model exceeds the engine that was asked for: {'; '.join(lacking)}")
    yield usual
    for lanes, prototypes, snug in SMALLER:
        smaller = replace(
            options,
            lanes=options.lanes or min(lanes, usual.lanes),
            prototypes=options.prototypes or prototypes,
            snug=options.snug or snug,
        )
        yield choose_capacity(packed, smaller, board.device)
