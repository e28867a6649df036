"""Grey values and gradients of a raster stream, as in ``simkrt_model.pixels``."""

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.build import Platform
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from simkrt_model.formats import PIXEL_BITS, PIXEL_MAX, round_shift
from simkrt_model.pixels import GREY_BITS, GREY_WEIGHTS, Rect

from .arithmetic import delay, register, times

GRADIENT = signed(PIXEL_BITS + 1)


def pixel_layout(channels: int) -> data.ArrayLayout:
    """Grey, or red in the low byte, then green and blue."""
    return data.ArrayLayout(PIXEL_BITS, channels)


def gradient_window(rect: Rect, width: int, height: int) -> Rect:
    """The pixels whose arrival brings the gradients of ``rect``."""
    inside = rect.interior(width, height)
    return inside._replace(x=inside.x + 1, y=inside.y + 1)


class Gradients(wiring.Component):
    """``latency`` cycles after pixel (x, y), gives the gradient at (x - 1, y - 1).

    That is meaningful from x = 2 and y = 2 on. Pixels may come with gaps.
    """

    pixel: data.View
    x: Signal
    valid: Signal
    gx: Signal
    gy: Signal

    def __init__(self, width: int, channels: int) -> None:
        self._width = width
        self._grey_latency = 0 if channels == 1 else 2
        self.latency = self._grey_latency + 3
        super().__init__(
            {
                "pixel": In(pixel_layout(channels)),
                "x": In(range(width)),
                "valid": In(1),
                "gx": Out(GRADIENT),
                "gy": Out(GRADIENT),
            }
        )

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        grey = register(m, self._grey(m), "grey")
        x = delay(m, self.x, self._grey_latency, "grey_x")
        valid = delay(m, self.valid, self._grey_latency + 1, "grey_valid")

        # One word for each column holds the two rows above.
        m.submodules.rows = rows = Memory(shape=2 * PIXEL_BITS, depth=self._width, init=[])
        read, write = rows.read_port(), rows.write_port()
        middle, top = read.data[:PIXEL_BITS], read.data[PIXEL_BITS:]
        m.d.comb += read.addr.eq(x)
        m.d.comb += write.addr.eq(register(m, x, "write_x"))
        m.d.comb += [write.data.eq(Cat(grey, middle)), write.en.eq(valid)]

        # The last three columns of each row, newest first.
        tops, middles, bottoms = (
            Signal(data.ArrayLayout(PIXEL_BITS, 3), name=name, reset_less=True)
            for name in ("tops", "middles", "bottoms")
        )
        with m.If(valid):
            for columns, newest in ((tops, top), (middles, middle), (bottoms, grey)):
                m.d.sync += columns.eq(Cat(newest, columns))
        m.d.comb += self.gx.eq(register(m, middles[0] - middles[2], "across"))
        m.d.comb += self.gy.eq(register(m, bottoms[1] - tops[1], "down"))
        return m

    def _grey(self, m: Module) -> Value:
        if self._grey_latency == 0:
            return self.pixel[0]
        terms = [
            register(m, times(self.pixel[c], weight), f"luma{c}", range(PIXEL_MAX * weight + 1))
            for c, weight in enumerate(GREY_WEIGHTS)
        ]
        return register(m, round_shift(sum(terms), GREY_BITS), "luma", PIXEL_BITS)
