"""How a board's own clock becomes the core's."""

import math
from collections.abc import Callable
from typing import NamedTuple

from amaranth import ClockDomain, ClockSignal, Elaboratable, Module, ResetSignal, Signal, Value
from amaranth.build import Platform
from amaranth.hdl import ValueLike
from amaranth.lib import io

# An iCE40's blocks read as zero for some microseconds after configuration.
RESET_SECONDS = 15e-6


class CoreClock(NamedTuple):
    """Its rate, and the ``SerialBoard.pll`` that makes it, unless it is the board's own."""

    hz: int
    pll: Callable[[Platform, int], Elaboratable] | None = None


def at_most(given_hz: float, most_hz: int) -> CoreClock:
    """The board's own clock, halved as often as it must be."""
    halvings = max(math.ceil(math.log2(given_hz / most_hz)), 0)
    return CoreClock(round(given_hz / 2**halvings), halved_clock if halvings else None)


def halved_clock(platform: Platform, clock_hz: int) -> Module:
    """Drives the ``sync`` domain from a bit of a counter, which needs no PLL and no special pin."""
    m, given = Module(), platform.default_clk_frequency
    m.submodules.pin = pin = io.Buffer("i", platform.request(platform.default_clk, dir="-"))
    m.domains.given = ClockDomain(reset_less=True, local=True)
    counter = Signal(round(math.log2(given / clock_hz)))
    m.d.given += counter.eq(counter + 1)
    m.d.comb += [ClockSignal("given").eq(pin.i), ClockSignal().eq(counter[-1])]
    add_start_up_reset(m, clock_hz)
    return m


def add_start_up_reset(m: Module, clock_hz: int, steady: ValueLike = 1) -> None:
    """Holds ``sync`` in reset until ``steady`` has lasted for ``RESET_SECONDS``.

    The timer runs in a new domain, ``start``, which has the same clock and no reset.
    """
    m.domains.start = start = ClockDomain(reset_less=True, local=True)
    timer = Signal(math.ceil(RESET_SECONDS * clock_hz).bit_length() + 1)
    m.d.comb += [start.clk.eq(ClockSignal()), ResetSignal().eq(~timer[-1])]
    with m.If(~Value.cast(steady)):
        m.d.start += timer.eq(0)
    with m.Elif(~timer[-1]):
        m.d.start += timer.eq(timer + 1)
