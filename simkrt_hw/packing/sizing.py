"""How large an engine to build, and whether a model fits one."""

from dataclasses import replace

from simkrt_gateware.core.registers import WORD_BYTES, shortages
from simkrt_gateware.engine.core import Capacity
from simkrt_gateware.engine.features.family import families_in
from simkrt_model.util.errors import FitError, InputError, check_range
from simkrt_platforms.boards.board import Board
from simkrt_platforms.families.base import Device
from simkrt_platforms.families.stratix2 import EP2S60

from .backend import backend_for
from .convolution import with_unit_sized
from .options import MAX_LANES, SHARERS, EngineOptions
from .packed import Packed


def choose_capacity(packed: Packed, options: EngineOptions, device: Device = EP2S60) -> Capacity:
    """The model may exceed what the options ask for."""
    check_range("lanes", options.lanes or 1, 1, MAX_LANES)
    backend, sharers = backend_for(packed.arch), options.share or 1
    if sharers > 1 and not backend.can_share(packed, options):
        raise InputError("--share is only for trees, and for an engine without cov")
    capacity = replace(backend.capacity(packed, options, device), sharers=sharers)
    return with_unit_sized(capacity, options, device)


def core_capacity(packed: Packed, options: EngineOptions, board: Board) -> Capacity:
    """For an engine that is a co-processor, and not a part of a camera design or a finder."""
    if (options.share or 1) > 1 and not board.sdram:
        raise InputError(
            f"--share is for a gallery in SDRAM, and {board.name}'s project has none; leave it "
            "out, or give --bus for a core that reads a memory of yours"
        )
    capacity = choose_capacity(packed, options, board.device).widened()
    shares = board.sdram and not options.snug and not options.share
    if shares and backend_for(packed.arch).can_share(packed, options):
        return replace(capacity, sharers=max(n for n in SHARERS if n <= capacity.lanes))
    return capacity


def check_holds(capacity: Capacity, packed: Packed) -> None:
    """Refuse options that leave no room for the engine's own model."""
    needs, (height, width, _) = packed.needs, packed.shape
    if not (lacking := list(shortages(needs, capacity.limits))):
        return
    families = ",".join(each.name for each in families_in(needs))
    remedies = {
        "max_steps": f"--hold-splits {needs.get('max_steps')}",
        "max_words": f"--hold-bytes {packed.words * WORD_BYTES}",
        **dict.fromkeys(("max_width", "max_height"), f"--hold-size {width}x{height}"),
        **{each.presence(): f"--hold-features {families}" for each in families_in(needs)},
    }
    short = (name for name in remedies if needs.get(name, 0) > capacity.limits.get(name, 0))
    remedy = " ".join(dict.fromkeys(map(remedies.__getitem__, short))) or "fewer --hold options"
    raise FitError(f"the model needs {'; '.join(lacking)}. Give {remedy}")
