"""The core inside a design of your own: a flag that says whether an image shows a zero."""

import numpy as np
from amaranth import Module, Mux, Signal
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext
from sklearn.datasets import load_digits

from simkrt_hw import build_network
from simkrt_model import SimKRTClassifier


class Matcher(wiring.Component):
    """Compares each grey image on ``pixels`` with a ``prototype`` that it holds in a ROM."""

    pixels: In(stream.Signature(8))
    match: Out(stream.Signature(1))

    def __init__(self, core: wiring.Component, prototype: np.ndarray) -> None:
        self._core, self._prototype = core, prototype.ravel().tolist()
        super().__init__()

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.rom = rom = Memory(shape=8, depth=len(self._prototype), init=self._prototype)

        # The ROM answers a cycle late, so it is asked for the next cycle's pixel.
        port, place = rom.read_port(), Signal(range(rom.depth))
        after = Mux(place == rom.depth - 1, 0, place + 1)
        m.d.comb += port.addr.eq(Mux(self.pixels.valid & self.pixels.ready, after, place))
        m.d.sync += place.eq(port.addr)
        primed = Signal()
        m.d.sync += primed.eq(1)

        m.d.comb += [
            core.i.p.query[0].eq(self.pixels.payload),
            core.i.p.prototype[0].eq(port.data),
            core.i.valid.eq(self.pixels.valid & primed),
            self.pixels.ready.eq(core.i.ready & primed),
            # A score above zero is a similarity above one half.
            self.match.payload.eq(core.o.payload > 0),
            self.match.valid.eq(core.o.valid),
            core.o.ready.eq(self.match.ready),
        ]
        return m


def simulate(matcher: Matcher, images: np.ndarray) -> list[bool]:
    flags = []

    async def camera(ctx: SimulatorContext) -> None:
        ctx.set(matcher.pixels.valid, 1)
        for pixel in images.ravel().tolist():
            ctx.set(matcher.pixels.payload, pixel)
            await ctx.tick().until(matcher.pixels.ready)
        ctx.set(matcher.pixels.valid, 0)

    async def lamp(ctx: SimulatorContext) -> None:
        ctx.set(matcher.match.ready, 1)
        for _ in images:
            (flag,) = await ctx.tick().sample(matcher.match.payload).until(matcher.match.valid)
            flags.append(bool(flag))

    simulator = Simulator(matcher)
    simulator.add_clock(1e-8)
    simulator.add_testbench(camera)
    simulator.add_testbench(lamp)
    simulator.run()
    return flags


digits = load_digits(n_class=4)
images = (digits.images * 15).astype(np.uint8).repeat(2, axis=1).repeat(2, axis=2)
classifier = SimKRTClassifier(features=["hog"], max_splits=6, size=(16, 16))
model = classifier.fit(images[:500], digits.target[:500]).model_  # or load_model("model.json")

prototype, queries, shown = images[0], images[500:512], digits.target[500:512]
flags = simulate(Matcher(build_network(model), prototype), queries)
print(f"Shown {shown}\nMatch {np.array(flags, int)}")
