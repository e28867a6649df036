"""What a user asks of the hardware, and the hardware that a model could have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from simkrt_gateware.convolution.layout import MULTIPLIERS
from simkrt_gateware.core.registers import MAX_PROTOTYPES, WORD_BYTES, image_words
from simkrt_gateware.engine.features.layout import PIXELS_A_CLOCK
from simkrt_hw.designs.choice import engine_design
from simkrt_hw.designs.coprocessor import Coprocessor
from simkrt_hw.designs.engine.design import EngineDesign
from simkrt_hw.designs.engine.small import SmallEngineDesign
from simkrt_hw.designs.engine.speed import query_cycles
from simkrt_hw.designs.network.design import NetworkDesign
from simkrt_hw.estimate import budget, fit
from simkrt_hw.packing.convolution import convolves
from simkrt_hw.packing.methods import pack
from simkrt_hw.packing.options import MAX_LANES, MAX_ON_CHIP, EngineOptions
from simkrt_hw.packing.packed import Packed, image_of
from simkrt_hw.packing.sizing import core_capacity
from simkrt_hw.packing.small import small_refusal, small_room
from simkrt_model.data.dataset import Dataset
from simkrt_model.matching.model import TrainedModel
from simkrt_model.util.errors import check_range
from simkrt_platforms.boards.board import Board
from simkrt_platforms.families.resources import Resources

# Estimates of speed aim this far above the request, so that the simulation reaches it.
SPEED_MARGIN = 1.03
# The fewest that a lane takes. It bounds the lanes that are worth an estimate.
LANE_MULTIPLIERS = 4
# A gallery's memory is a power of two deep, so a lane or two more can need less of it.
SPARE_LANES = 2
# About the logic of an engine with one lane, and of its board.
CRAMPED_LOGIC = 8_000


@dataclass(frozen=True)
class Request:
    """``fps`` is queries a second against ``gallery`` prototypes. ``area`` is a percentage."""

    board: Board
    gallery: int
    fps: float | None = None
    area: float = 100

    def __post_init__(self) -> None:
        check_range("gallery-size", self.gallery, 1, MAX_PROTOTYPES)
        check_range("area", self.area, 0.1, 100)
        if self.fps is not None:
            check_range("fps", self.fps, 0.001, 10**9)

    @property
    def estimated_fps(self) -> float:
        """What an estimate must reach."""
        return SPEED_MARGIN * (self.fps or 0)

    @property
    def is_cramped(self) -> bool:
        """Whether the small engine is likely to be the only one that fits."""
        return self.board.device.logic * self.area / 100 < CRAMPED_LOGIC

    def network_room(self, shape: tuple[int, int, int]) -> int:
        """The prototypes that the board can hold for a network, beside a query."""
        memory = self.board.image_bytes()
        return memory // (WORD_BYTES * image_words(shape)) - 1 if memory else self.gallery

    @property
    def network_pixels(self) -> float:
        """The most in an image, for a network: it takes a cycle for each, of each image."""
        return self.board.clock_hz / (self.gallery + 1) / (self.estimated_fps or 1e-9)

    def __str__(self) -> str:
        speed = f"{self.fps:,.10g} fps" if self.fps else "any speed"
        return f"{self.board.name}, {self.area:g}% of its area, {speed}, {self.gallery} prototypes"


@dataclass(frozen=True)
class DesignPoint:
    """A snug ``engine``, or with none a network, as estimated for one request.

    ``area`` is the percentage taken of the ``scarcest`` resource. ``misses`` has a phrase for each
    way in which it fails the request, and ``excess`` is the factor by which it fails the worst.
    """

    engine: EngineOptions | None
    resources: Resources
    area: float
    scarcest: str
    fps: float
    fits_part: bool
    misses: tuple[str, ...]
    excess: float

    @property
    def arch(self) -> str:
        return "engine" if self.engine else "network"

    @property
    def meets(self) -> bool:
        return not self.misses

    @property
    def distance(self) -> tuple[bool, float]:
        """From the request. One that cannot be built is further than any that can."""
        return not self.fits_part, self.excess

    @property
    def flags(self) -> list[str]:
        """With these, the other hardware commands make this same design."""
        if self.engine is None:
            return ["--arch", "network"]
        if self.engine.small:
            return f"--arch engine --small --hold-prototypes {self.engine.prototypes}".split()
        text = (
            "--arch engine --snug --lanes {lanes} --pixels {pixels} --hold-prototypes {prototypes}"
        )
        text += " --multipliers {multipliers}" if self.engine.multipliers else ""
        return text.format(**vars(self.engine)).split()

    def make_design(
        self, model: TrainedModel, board: Board, gallery: Dataset | None = None
    ) -> Coprocessor:
        if self.engine is None:
            return NetworkDesign(model, board=board, gallery=gallery)
        return engine_design(model, self.engine, board=board, gallery=gallery)

    def __str__(self) -> str:
        if self.engine is None:
            return "network"
        if self.engine.small:
            return "small engine"
        return f"engine of {self.engine.lanes} lane{'' if self.engine.lanes == 1 else 's'}"


def network(model: TrainedModel, request: Request) -> DesignPoint:
    found = NetworkDesign(model, board=request.board).estimate(request.gallery, advise=False)
    room = request.network_room(image_of(model).shape)
    return _judged(None, found, found.queries_per_second, room, request)


def engine(model: TrainedModel, request: Request, lanes: int | None = None) -> DesignPoint:
    """With these ``lanes``, or the fewest that are fast enough. Each estimate takes seconds.

    Where that is too large, the small engine is tried.
    """
    packed, tried = pack(model.quantise()), []
    for options in _engine_options(packed, request, lanes):
        design = EngineDesign(model, board=request.board, options=options)
        found = design.estimate(request.gallery, advise=False)
        room = request.gallery if request.board.sdram else design.room
        tried.append(_judged(options, found, _speed(packed, options, request), room, request))
        if tried[-1].meets:
            break
    too_large = all(not each.fits_part or each.area > request.area for each in tried)
    small = EngineOptions(prototypes=min(request.gallery, small_room(packed)), small=True)
    if too_large and lanes is None and not small_refusal(packed, small):
        design = SmallEngineDesign(model, board=request.board, options=small)
        found = design.estimate(request.gallery, advise=False)
        room = request.gallery if request.board.sdram else design.room
        tried.append(_judged(small, found, found.queries_per_second, room, request))
    return min(tried, key=lambda design: design.distance)


def most_lanes(request: Request) -> int:
    multipliers = request.board.device.multipliers * request.area / 100
    return max(1, min(int(multipliers / LANE_MULTIPLIERS), MAX_LANES, request.gallery))


def _engine_options(packed: Packed, request: Request, lanes: int | None) -> Iterator[EngineOptions]:
    """The gallery on chip; then, if there is a way to take less memory, that."""
    whole = EngineOptions(prototypes=min(request.gallery, MAX_ON_CHIP), snug=True)
    counts = range(lanes or 1, (lanes or most_lanes(request)) + 1)
    yield (first := _least(packed, whole, counts, request))

    def memory(options: EngineOptions) -> int:
        capacity = core_capacity(packed, options, request.board)
        return capacity.lanes * capacity.gallery_words

    if request.board.sdram:
        others = [_least(packed, replace(whole, prototypes=1), counts, request)]
    else:
        wider = counts[counts.index(first.lanes or 1) :][: 1 + SPARE_LANES]
        others = [replace(first, lanes=count) for count in wider]
    lighter = min(others, key=memory)
    if (
        memory(lighter) < memory(first)
        and _speed(packed, lighter, request) >= request.estimated_fps
    ):
        yield lighter


def _least(packed: Packed, base: EngineOptions, lanes: range, request: Request) -> EngineOptions:
    """The least engine that is fast enough, or else the least that is as fast as any."""
    widths = PIXELS_A_CLOCK if packed.shape[2] == 1 else (1,)
    units = MULTIPLIERS if convolves(packed.needs) else (None,)
    every = (
        replace(base, multipliers=unit, pixels=pixels, lanes=count)
        for unit, pixels, count in product(units, widths, lanes)
    )
    return max(every, key=lambda each: min(_speed(packed, each, request), request.estimated_fps))


def _speed(packed: Packed, options: EngineOptions, request: Request) -> float:
    board = request.board
    capacity = core_capacity(packed, options, board)
    return board.clock_hz / query_cycles(packed, capacity, board, request.gallery)


def _judged(
    options: EngineOptions | None, found: fit.Estimate, fps: float, room: int, request: Request
) -> DesignPoint:
    """``room`` is the prototypes that the board can hold."""
    area, scarcest = budget.scarcest(found.resources, request.board.device)
    limits = {
        f"{area:.1f}% of the {scarcest}, of {request.area:g}% allowed": area / request.area,
        f"{fps:,.0f} fps, of {request.fps or 0:,.10g} asked for": request.estimated_fps / fps,
        f"room for {max(room, 0)} prototypes, of {request.gallery}": request.gallery
        / max(room, 0.5),
    }
    # Beyond the whole part, the estimate has said it already.
    asked = list(limits.items())[area > 100 :]
    misses = [*found.exceeded, *(phrase for phrase, ratio in asked if ratio > 1)]
    excess = max(1, budget.load(found.resources, request.board.device), *limits.values())
    return DesignPoint(
        options, found.resources, area, scarcest, fps, found.fits, tuple(misses), excess
    )
