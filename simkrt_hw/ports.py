"""The ports of the emitted core. Its Verilog, its testbench and its page all come from these."""

from typing import NamedTuple

from amaranth import ClockDomain, Value

from .gateware.network import Network


class Port(NamedTuple):
    name: str
    is_input: bool
    inner: Value
    meaning: str

    @property
    def width(self) -> int:
        return len(self.inner)


def core_ports(network: Network, sync: ClockDomain) -> list[Port]:
    i, o = network.i, network.o
    return [
        Port("clk", True, sync.clk, "the only clock; rising edge"),
        Port("rst", True, sync.rst, "synchronous reset, active high"),
        Port("pixel_valid", True, i.valid, "a pair of pixels is offered"),
        Port("pixel_ready", False, i.ready, "the core can take it"),
        Port("pixel_query", True, i.p.query.as_value(), "a pixel of the query"),
        Port("pixel_prototype", True, i.p.prototype.as_value(), "the same pixel of the prototype"),
        Port("score_valid", False, o.valid, "a score is offered"),
        Port("score_ready", True, o.ready, "your design can take it"),
        Port("score", False, o.payload, "two's complement; higher is more alike"),
    ]
