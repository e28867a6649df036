"""What the network needs to know about one kind of descriptor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Module, Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from simkrt_model.formats import Formats
from simkrt_model.pixels import Rect


class Site(NamedTuple):
    """What is known of one image when a pixel has arrived."""

    pixel: data.View
    gx: Value
    gy: Value


class Process(wiring.Component):
    """A component with one stream in and one out."""

    i: stream.Interface
    o: stream.Interface

    def __init__(self, i: ShapeLike, o: ShapeLike) -> None:
        super().__init__({"i": In(stream.Signature(i)), "o": Out(stream.Signature(o))})


class Datapath(ABC):
    """Pixels become distances in three steps.

    1. The dispatcher turns each pixel into a *sample*, once for all rectangles.
    2. Each rectangle has an *accumulator*, which sums its samples and then sends a packet.
    3. A *comparator*, which accumulators share, turns each packet into a distance.
    """

    def __init__(self, width: int, height: int, formats: Formats) -> None:
        self.width, self.height, self.formats = width, height, formats

    @property
    @abstractmethod
    def sample_layout(self) -> ShapeLike: ...

    @property
    @abstractmethod
    def sample_latency(self) -> int: ...

    @property
    @abstractmethod
    def service_cycles(self) -> int:
        """The most cycles for which one packet keeps a comparator busy."""

    @abstractmethod
    def sample(self, m: Module, site: Site) -> Value:
        """The sample of one image, ``sample_latency`` cycles after ``site``."""

    @abstractmethod
    def window(self, rect: Rect) -> Rect:
        """The pixels whose samples belong to ``rect``."""

    @abstractmethod
    def processes(self, rects: Sequence[Rect]) -> tuple[list[Process], Process]:
        """An accumulator for each rectangle, and their comparator."""

    @property
    def tap_layout(self) -> data.StructLayout:
        """What an accumulator receives: a sample of each image, and whether it is the last."""
        return data.StructLayout({"samples": data.ArrayLayout(self.sample_layout, 2), "last": 1})
