"""The pixel dispatcher: streams to each rectangle the part of both images that it needs."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, EnableInserter, Module, Signal, Value
from amaranth.build import Platform
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from simkrt_model.pixels import Rect

from .arithmetic import delay, register
from .datapath import Datapath, Site
from .gradients import Gradients, pixel_layout


class Tap(NamedTuple):
    datapath: Datapath
    rect: Rect


def pair_layout(channels: int) -> data.StructLayout:
    return data.StructLayout({"query": pixel_layout(channels), "prototype": pixel_layout(channels)})


class Dispatcher(wiring.Component):
    """Takes a pixel pair a clock, in raster order, and stalls only when an output does.

    ``tap(n)`` carries the samples of ``taps[n]``. ``done`` carries a token for each image pair.
    """

    i: stream.Interface
    done: stream.Interface

    def __init__(self, width: int, height: int, channels: int, taps: Sequence[Tap]) -> None:
        self._width, self._height, self._channels, self._taps = width, height, channels, taps
        ports = {"i": In(stream.Signature(pair_layout(channels))), "done": Out(stream.Signature(1))}
        for n, tap in enumerate(taps):
            ports[f"tap{n}"] = Out(stream.Signature(tap.datapath.tap_layout))
        super().__init__(ports)

    def tap(self, n: int) -> stream.Interface:
        return getattr(self, f"tap{n}")

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        outputs = [self.done, *map(self.tap, range(len(self._taps)))]
        advance = self.i.ready
        m.d.comb += advance.eq(~Cat(output.valid & ~output.ready for output in outputs).any())

        pipeline = Module()
        m.submodules.pipeline = EnableInserter(advance)(pipeline)
        samples, latency = self._samples(pipeline)
        valid = delay(pipeline, self.i.valid, latency, "valid")
        x, y = self._raster(pipeline, valid, "out")

        offers = [(x == self._width - 1) & (y == self._height - 1)]
        for n, (datapath, rect) in enumerate(self._taps):
            left, top, width, height = datapath.window(rect)
            right, bottom = left + width - 1, top + height - 1
            offers.append(_between(x, left, right) & _between(y, top, bottom))
            last = register(pipeline, (x == right) & (y == bottom), f"last{n}")
            m.d.comb += self.tap(n).p.samples.eq(samples[datapath])
            m.d.comb += self.tap(n).p.last.eq(last)

        # Each output lets go of its token when it can; the next come when all have.
        for output, offer in zip(outputs, offers, strict=True):
            m.d.sync += output.valid.eq((advance & valid & offer) | (output.valid & ~output.ready))
        return m

    def _samples(self, m: Module) -> tuple[dict[Datapath, Value], int]:
        """Each datapath's samples of both images, ready one cycle after the returned latency."""
        datapaths = dict.fromkeys(tap.datapath for tap in self._taps)
        if not datapaths:
            return {}, 0
        x, _ = self._raster(m, self.i.valid, "in")
        sites = []
        for name in ("query", "prototype"):
            m.submodules[name] = unit = Gradients(self._width, self._channels)
            pixel = self.i.payload[name]
            m.d.comb += [unit.pixel.eq(pixel), unit.x.eq(x), unit.valid.eq(self.i.valid)]
            late = delay(m, pixel.as_value(), unit.latency, f"{name}_pixel")
            sites.append(Site(pixel.shape()(late), unit.gx, unit.gy))

        slowest = max(datapath.sample_latency for datapath in datapaths)
        samples = {}
        for datapath in datapaths:
            both = Cat(datapath.sample(m, site) for site in sites)
            samples[datapath] = delay(m, both, slowest - datapath.sample_latency, "samples")
        return samples, unit.latency + slowest - 1

    def _raster(self, m: Module, step: Value, name: str) -> tuple[Signal, Signal]:
        x = Signal(range(self._width), name=f"{name}_x")
        y = Signal(range(self._height), name=f"{name}_y")
        with m.If(step):
            m.d.sync += x.eq(x + 1)
            with m.If(x == self._width - 1):
                m.d.sync += [x.eq(0), y.eq(y + 1)]
                with m.If(y == self._height - 1):
                    m.d.sync += y.eq(0)
        return x, y


def _between(position: Signal, first: int, last: int) -> Value:
    """As a table, which maps to a LUT or two where comparisons would take carry chains."""
    return Value.cast((1 << last + 1) - (1 << first)).bit_select(position, 1)
