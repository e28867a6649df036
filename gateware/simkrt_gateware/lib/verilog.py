"""Verilog that any tool reads."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from amaranth import ClockDomain, Elaboratable, Module, Shape, Signal
from amaranth.back import verilog
from amaranth.lib import wiring

from simkrt_model.util.errors import InputError

WAIVERS = """\
// Yosys leans on Verilog's own rules for operand widths and unlisted cases.
/* verilator lint_off WIDTH */
/* verilator lint_off CASEINCOMPLETE */
// One assignment at time 0 wakes each module's combinational blocks.
/* verilator lint_off INITIALDLY */
// One field of a vector may follow from another. Amaranth has refused any true loop.
/* verilator lint_off UNOPTFLAT */
// At some sizes a comparison is constant, and synthesis removes it.
/* verilator lint_off CMPCONST */
/* verilator lint_off UNSIGNED */
"""
# A signal of no bits is never used, but Yosys declares it, in a way that Quartus rejects.
_EMPTY_WIRE = re.compile(r"^ *wire \[-1:0\] .*;\n", re.MULTILINE)
_ESCAPED = re.compile(r"\\(\S+) ")
# Yosys wakes each "always @*" with this register's initial value. In SystemVerilog that is no
# event, so the blocks would stay unknown until an input changed (amaranth-lang/amaranth#1629).
_WAKER = re.compile(r"^( *)reg (\\\$auto\$verilog_backend\S+ ) = 0;$", re.MULTILINE)
_MODULE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")


class Clocking(NamedTuple):
    """The names of a module's clock and of its synchronous reset."""

    clock: str = "clk"
    reset: str = "rst"
    active_low: bool = False


def clocking_of(component: wiring.Component) -> Clocking:
    return getattr(component, "clocking", Clocking())


def to_verilog(design: Elaboratable, top: str, ports: Sequence[Signal]) -> str:
    text = verilog.convert(design, name=top, ports=ports, emit_src=False, strip_internal_attrs=True)
    # Non-blocking, so that it comes after every block has begun to wait.
    text = _WAKER.sub(r"\1reg \2;\n\1initial \2<= 0;", _EMPTY_WIRE.sub("", text))
    return WAIVERS + plain_identifiers(text)


@cache
def check_module_name(name: str) -> None:
    """It names files too. Yosys knows the keywords, of SystemVerilog as well: it escapes them."""
    if not _MODULE_NAME.fullmatch(name):
        raise InputError(
            f"a module's name is a letter, then up to 63 letters, digits or _; not {name!r}"
        )
    if f"module {name}(" not in verilog.convert(Module(), name=name, ports=[Signal(name="a")]):
        raise InputError(f"{name!r} is a keyword of Verilog, so it cannot name a module")


def component_verilog(component: wiring.Component, top: str) -> str:
    """With a clock, a reset, and a port for each member, named as ``csr_address`` is."""
    m = Module()
    m.domains.sync = sync = ClockDomain()
    m.submodules.peripheral = component
    pins = [sync.clk, sync.rst]
    if (clocking := clocking_of(component)) != Clocking():
        pins = [Signal(name=clocking.clock), Signal(name=clocking.reset)]
        m.d.comb += [sync.clk.eq(pins[0]), sync.rst.eq(pins[1] ^ clocking.active_low)]
    for path, member, inner in component.signature.flatten(component):
        pins.append(pin := Signal(Shape.cast(member.shape), name="_".join(path)))
        m.d.comb += inner.eq(pin) if member.flow == wiring.In else pin.eq(inner)
    return to_verilog(m, top, pins)


def without_contents(text: str, memories: Sequence[str]) -> str:
    """Amaranth gives every memory initial contents, which an M-RAM cannot have."""
    names = "|".join(memories)
    return re.sub(rf"  initial begin\n(?:    (?:{names})\[.*\n)+  end\n", "", text)


def plain_identifiers(text: str) -> str:
    """Replace every escaped identifier with a simple one that is not in use.

    Amaranth calls an array's element ``\\row[1]``, which some tools confuse with bit 1 of ``row``.
    """
    taken = set(re.findall(r"\w+", text))

    @cache
    def plain(name: str) -> str:
        simple = re.sub(r"\W", "_", name)
        while simple in taken or simple[0].isdigit():
            simple = f"_{simple}"
        taken.add(simple)
        return simple

    return _ESCAPED.sub(lambda match: plain(match[1]) + " ", text)
