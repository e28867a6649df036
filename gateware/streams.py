"""Joining processes with valid/ready streams.

Everything here takes a token every other cycle at most. In return no ``ready`` depends on the
next ``ready``, so the critical path does not grow with the size of the network.
"""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.hdl import ShapeLike, ValueLike
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from .arithmetic import wire


def channel(shape: ShapeLike, name: str) -> stream.Interface:
    """A stream inside a component."""
    return stream.Signature(shape).create(path=(name,))


def transfer(
    m: Module, inputs: Sequence[stream.Interface], *outputs: tuple[stream.Interface, ValueLike]
) -> None:
    """Take one token from every input at once; a cycle later, offer each output its value."""
    empty = wire(m, ~Cat(output.valid for output, _ in outputs).any(), "empty")
    fire = wire(m, empty & Cat(source.valid for source in inputs).all(), "fire")
    m.d.comb += [source.ready.eq(fire) for source in inputs]
    for output, value in outputs:
        m.d.sync += output.valid.eq(fire | (output.valid & ~output.ready))
        with m.If(empty):
            m.d.sync += output.payload.eq(value)


def one_hot_mux(selects: Sequence[Value], values: Sequence[ValueLike]) -> Value:
    """The unsigned value whose select is high, or zero."""
    return reduce(or_, (Mux(s, v, 0) for s, v in zip(selects, values, strict=True)))


class Collector(wiring.Component):
    """Passes on one packet from each input in turn, for ever. A packet ends with ``last``."""

    i: list[stream.Interface]
    o: stream.Interface

    def __init__(self, layout: data.StructLayout, count: int) -> None:
        signature = stream.Signature(layout)
        super().__init__({"i": In(signature).array(count), "o": Out(signature)})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        turn = Signal(len(self.i), init=1)
        turns = list(turn)
        chosen = channel(self.o.payload.shape(), "chosen")
        m.d.comb += chosen.valid.eq((turn & Cat(source.valid for source in self.i)).any())
        m.d.comb += chosen.payload.eq(one_hot_mux(turns, [source.payload for source in self.i]))
        m.d.comb += [
            source.ready.eq(t & ~self.o.valid) for source, t in zip(self.i, turns, strict=True)
        ]
        transfer(m, [chosen], (self.o, chosen.payload))
        # The turn moves while the output is still full, so nothing is taken from the wrong input.
        with m.If(self.o.valid & self.o.ready & self.o.p.last):
            m.d.sync += turn.eq(turn.rotate_left(1))
        return m


class Dealer(wiring.Component):
    """Gives the first token to ``hands[0]`` outputs, the next to the ``hands[1]`` after them, and
    so on round. With a single hand it is a fork."""

    i: stream.Interface
    o: list[stream.Interface]

    def __init__(self, shape: ShapeLike, hands: Sequence[int]) -> None:
        self._turns = [turn for turn, size in enumerate(hands) for _ in range(size)]
        signature = stream.Signature(shape)
        super().__init__({"i": In(signature), "o": Out(signature).array(len(self._turns))})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        turn = Signal(self._turns[-1] + 1, init=1)
        held = Signal.like(self.i.payload, name="held")
        fire = Signal()
        m.d.comb += self.i.ready.eq(~Cat(output.valid for output in self.o).any())
        m.d.comb += fire.eq(self.i.valid & self.i.ready)
        with m.If(fire):
            m.d.sync += [held.eq(self.i.payload), turn.eq(turn.rotate_left(1))]
        for output, its_turn in zip(self.o, self._turns, strict=True):
            m.d.comb += output.payload.eq(held)
            m.d.sync += output.valid.eq((fire & turn[its_turn]) | (output.valid & ~output.ready))
        return m
