"""Which models the small engine runs, and how large a memory it gets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from simkrt_gateware.convolution.layout import MULTIPLIERS
from simkrt_gateware.core.registers import WORD, Arch, shortages
from simkrt_gateware.engine.core import Capacity
from simkrt_gateware.engine.features.family import families_in
from simkrt_gateware.engine.trees.capacity import TreeCapacity
from simkrt_gateware.small.layout import MemoryMap
from simkrt_gateware.small.routines.main import FAMILIES, MAX_GALLERY_WORDS
from simkrt_model.fixed.formats import WIDTH_RANGES
from simkrt_model.util.errors import FitError
from simkrt_platforms.families.base import Device

from .backends.trees import PROTOTYPES
from .convolution import convolves
from .options import MAX_ON_CHIP, EngineOptions
from .packed import Packed
from .sizing import choose_capacity

# The words of an M-RAM, or of two SPRAMs side by side; and of a usual block RAM.
LARGE_ROWS, BLOCK_ROWS = 1 << 14, 1 << 9
# With more, a Haar response times its gain would not fit a word.
MAX_HAAR_BITS = 10


def small_capacity(packed: Packed, options: EngineOptions, device: Device) -> Capacity:
    """It is snug, but for the ``--hold`` options. The gallery fills the rest of its blocks."""
    if refusal := small_refusal(packed, options):
        raise FitError(f"the small engine has {refusal}")
    unit = MULTIPLIERS[0] if convolves(packed.needs) else None
    snug = replace(options, snug=True, lanes=1, multipliers=unit)
    limits = {**choose_capacity(packed, snug, device).limits, **_word_limits(packed.needs)}
    start = MemoryMap(limits).gallery
    end = start + max((options.prototypes or PROTOTYPES) * packed.words, limits["max_words"])
    large = sum(b.bits * count for b, count in device.blocks if b.field == "large_blocks")
    if not options.prototypes and (rows := large // WORD // LARGE_ROWS * LARGE_ROWS):
        end = max(min(end, rows), start + limits["max_words"])
    end += -end % (LARGE_ROWS if large else BLOCK_ROWS)
    return TreeCapacity(limits=limits, lanes=1, gallery_words=min(end - start, MAX_GALLERY_WORDS))


def small_room(packed: Packed) -> int:
    """The most prototypes that it can hold on any part."""
    return min(MAX_GALLERY_WORDS // packed.words, MAX_ON_CHIP)


def small_refusal(packed: Packed, options: EngineOptions) -> str | None:
    """What it lacks for this model or these options, if anything."""
    return next(_refusals(packed, options), None)


def _refusals(packed: Packed, options: EngineOptions) -> Iterator[str]:
    needs = packed.needs
    if packed.arch != Arch.ENGINE:
        yield "no LMLML; train trees"
        return
    for name in ("lanes", "pixels", "multipliers", "share"):
        if getattr(options, name) not in (None, 1):
            yield f"one datapath; leave --{name} out"
    if options.early_exit:
        yield "no early exit; leave --early-exit out"
    if (options.prototypes or 0) > (most := small_room(packed)):
        yield f"room for at most {most:,} prototypes of this model; give --hold-prototypes {most}"
    families = {*(each.name for each in families_in(needs)), *(options.families or ())}
    for name in sorted(families.difference(FAMILIES)):
        yield f"no {name} features; it runs {', '.join(FAMILIES)}"
    if needs["max_rbf"] or options.rbf:
        yield "no RBF kernels; train with --kernel linear"
    if "haar" in families and needs["descriptor_bits"] > MAX_HAAR_BITS:
        yield f"Haar filters of at most {MAX_HAAR_BITS} --descriptor-bits"
    limits = _word_limits(needs)
    for shortage in shortages({name: needs[name] for name in limits}, limits, "it"):
        yield f"words of {WORD} bits, and the model needs {shortage}; train with narrower widths"


def _word_limits(needs: Mapping[str, int]) -> dict[str, int]:
    """These cost nothing, up to where a score or a kernel's product would overflow a word."""
    return {
        "max_label_bits": WIDTH_RANGES["label_bits"][1],
        "max_reach_bits": WORD - 3 - needs["kernel_bits"],
        "max_score_bits": WORD,
    }
