"""The small engine: one microcoded datapath, with the model in one memory."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from simkrt_gateware.core.registers import MATCHES, WORD_BYTES, image_words
from simkrt_gateware.engine.core import Capacity
from simkrt_gateware.engine.features.family import families_of
from simkrt_gateware.engine.store import Task
from simkrt_gateware.small.core import SmallCore
from simkrt_gateware.small.instructions import Input
from simkrt_gateware.small.interpreter import Interpreter
from simkrt_gateware.small.layout import MemoryMap
from simkrt_gateware.small.routines.main import program
from simkrt_hw.designs.base import DESIGNS
from simkrt_hw.designs.pages import image_fields
from simkrt_hw.estimate.area import Stages, component_stages
from simkrt_hw.estimate.fit import Estimate
from simkrt_hw.packing.convolution import convolves
from simkrt_hw.packing.packed import Packed, image_of
from simkrt_hw.packing.sizing import check_holds
from simkrt_hw.packing.small import small_capacity
from simkrt_hw.verify import system
from simkrt_hw.verify.simulation import SimulationOptions, SimulationReport
from simkrt_model.data.dataset import Dataset
from simkrt_platforms.boards.board import Board
from simkrt_platforms.families.base import Device

from .design import EngineDesign

ABOUT = (
    "The small engine compares an image with a gallery, and keeps the best matches. It holds no "
    "model until the driver loads one. With this model, of {width}x{height} {kind} images, it "
    "holds {} prototypes on chip."
)
ADVICE = "Train with a smaller --size or --max-bytes, or use a larger part."
ONE_KIND = "Fixed descriptors alone, or the learned one alone, need half of the microcode."
# The options that add to its memory, beside the gallery.
HELD = "splits", "bytes", "size"
# To copy a word from the board's memory; to place a usual score, and to show the host a match.
FETCH_CYCLES, RANK_CYCLES, MATCH_CYCLES = 20, 120, 30


@dataclass(frozen=True, eq=False)
class SmallEngineDesign(EngineDesign):
    """It loads the same packed models as the engine, and has the same drivers."""

    def __str__(self) -> str:
        return f"a small engine (prototypes on chip {self.room})"

    @cached_property
    def capacity(self) -> Capacity:
        capacity = small_capacity(self.packed, self.options, self._plain_target.device)
        check_holds(capacity, self.packed)
        return capacity

    @property
    def target(self) -> Board:
        """It works on the query in its own memory, so a serial board need not keep a copy."""
        if self.board is None:
            return self._plain_target
        words = MemoryMap(self.capacity.limits).image_words
        board = self.board.with_images_in_core(WORD_BYTES * words)
        return board.with_model_in_flash(self.packed.contents)

    @property
    def _plain_target(self) -> Board:
        return super(EngineDesign, self).target

    def figures(self) -> dict[str, Any]:
        return super().figures() | {"small": True}

    def core(self) -> SmallCore:
        return SmallCore(self.capacity, holds_image=self.target.images_in_core)

    def query_cycles(self, prototypes: int) -> int:
        """A serial line's time is not counted, nor that of enrolling a gallery's parts again."""
        describing, scoring = self._cycles
        cycles = prototypes * (scoring + RANK_CYCLES) + min(prototypes, MATCHES) * MATCH_CYCLES
        if self.target.images_in_core:
            return cycles + describing * -(-prototypes // self.room)
        fetched = prototypes * self.packed.words if prototypes > self.room else 0
        return cycles + describing + FETCH_CYCLES * (image_words(self.packed.shape) + fetched)

    @cached_property
    def _cycles(self) -> tuple[int, int]:
        """(to describe an image, to score a prototype). Neither depends on the pixels."""
        machine = loaded_interpreter(self.packed, self.capacity)
        none, one = (
            machine.run({Input.TASK: Task.SEARCH, Input.NUMBER: count, Input.QUERY: 0})
            for count in (0, 1)
        )
        return none, one - none

    def _core_stages(self) -> Stages:
        return _stages(self.capacity, self.target.images_in_core, self.target.device)

    def _advised_chip(self, found: Estimate) -> Estimate:
        both = convolves(limits := self.capacity.limits) and len(families_of(limits)) > 1
        advice = [ONE_KIND] if both else []
        held = [f"--hold-{name}" for name in HELD if getattr(self.options, name)]
        if self.options.prototypes != 1:
            held.insert(0, "--hold-prototypes")
        if held:
            advice.append(f"Ask for less with {' or '.join(held)}.")
        return replace(found, advice=(*advice, ADVICE))

    def _about(self) -> str:
        return ABOUT.format(self.room, **image_fields(image_of(self.model)))

    def _simulate_core(self, data: Dataset, options: SimulationOptions) -> SimulationReport:
        """Only in Verilator: a query would take Amaranth's simulator many minutes."""
        return system.simulate(self, system.choose_images(data, self.prototypes, options), options)


def loaded_interpreter(packed: Packed, capacity: Capacity) -> Interpreter:
    """An engine in software that holds its queries, has the model, and waits for a command."""
    memory = MemoryMap(capacity.limits)
    words = memory.gallery + capacity.gallery_words
    machine = Interpreter(program(capacity, holds_image=True), words)
    for address, column in packed.contents.items():
        if address in memory.columns:
            machine.memory[memory.columns[address] :][: len(column)] = column
    machine.run({Input.LOADED: 1})
    return machine


@cache
def _stages(capacity: Capacity, holds_image: bool, device: Device) -> Stages:
    return component_stages(SmallCore(capacity, holds_image=holds_image), device)


DESIGNS.register("small engine", SmallEngineDesign)
