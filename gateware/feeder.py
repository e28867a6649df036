"""From words of memory to the pixel pairs that a network takes."""

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.build import Platform
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from simkrt_model.formats import PIXEL_BITS

from .arithmetic import select, wire
from .avalon import WORD
from .dispatcher import pair_layout
from .registers import WORD_BYTES, image_words
from .streams import Skid, channel


class Feeder(wiring.Component):
    """After reset, keeps the first image as the query, and pairs it with each image that follows.

    Holding the query on chip halves the traffic, so even colour runs at a pixel pair a clock.
    """

    i: stream.Interface
    o: stream.Interface

    def __init__(self, shape: tuple[int, int, int]) -> None:
        self._words, self._pixels, self._channels = (
            image_words(shape),
            shape[0] * shape[1],
            shape[2],
        )
        pairs = stream.Signature(pair_layout(self._channels))
        super().__init__({"i": In(stream.Signature(WORD)), "o": Out(pairs)})

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        m.submodules.words = words = Skid(2 * WORD)
        m.submodules.pixels = pixels = Skid(self.o.payload.shape())
        wiring.connect(m, self._pair_words(m), words.i)
        self._unpack(m, words.o, pixels.i)
        wiring.connect(m, pixels.o, wiring.flipped(self.o))
        return m

    def _pair_words(self, m: Module) -> stream.Interface:
        m.submodules.query = query = Memory(shape=WORD, depth=self._words, init=[])
        write, read = query.write_port(), query.read_port()
        both, prototype = channel(2 * WORD, "both"), Signal(WORD, reset_less=True)
        index, loaded = Signal(range(self._words)), Signal()
        m.d.comb += [
            self.i.ready.eq(~both.valid | both.ready),
            write.addr.eq(index),
            write.data.eq(self.i.payload),
            write.en.eq(~loaded),
            read.addr.eq(index),
            read.en.eq(self.i.ready),
            both.payload.eq(Cat(read.data, prototype)),
        ]
        with m.If(self.i.ready):
            m.d.sync += [both.valid.eq(self.i.valid & loaded), prototype.eq(self.i.payload)]
            with m.If(self.i.valid):
                m.d.sync += index.eq(index + 1)
                with m.If(index == self._words - 1):
                    m.d.sync += [index.eq(0), loaded.eq(1)]
        return both

    def _unpack(self, m: Module, words: stream.Interface, pixels: stream.Interface) -> None:
        """Four pixels are one word of grey, or three of colour."""
        count, last = Signal(range(self._pixels)), Signal()
        phase = count[:2]
        earlier = Signal.like(words.payload, name="earlier", reset_less=True)
        used_up = wire(m, last | ((phase == 3) if self._channels == 1 else (phase != 2)), "used_up")
        m.d.comb += [pixels.valid.eq(words.valid), words.ready.eq(pixels.ready & used_up)]
        for image, name in enumerate(("query", "prototype")):
            now, before = (each.word_select(image, WORD) for each in (words.payload, earlier))
            m.d.comb += pixels.payload[name].eq(select(phase, self._cuts(before, now)))
        with m.If(words.valid & pixels.ready):
            m.d.sync += [count.eq(Mux(last, 0, count + 1)), last.eq(count == self._pixels - 2)]
            m.d.sync += earlier.eq(words.payload)

    def _cuts(self, before: Value, now: Value) -> list[Value]:
        if self._channels == 1:
            return [now.word_select(n, PIXEL_BITS) for n in range(WORD_BYTES)]
        return [Cat(before, now)[byte * PIXEL_BITS :][: 3 * PIXEL_BITS] for byte in (4, 3, 2, 5)]
