"""The C driver's sources, and the manual of the registers that it uses."""

from simkrt_hw.gateware import registers
from simkrt_hw.gateware.avalon import READ_LATENCY

from .templating import packaged, render

SOURCES = ("simkrt_device.c", "simkrt_gallery.c", "simkrt_vote.c")
HEADERS = ("simkrt.h", "simkrt_port.h")
# These need the Nios II HAL.
APPLICATION = ("simkrt_port_nios2.c", "main.c")
# All the firmware compiles under these.
STRICT_FLAGS = ("-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror")


def driver_files() -> dict[str, str]:
    """All that no model has a say in."""
    names = (*HEADERS, *SOURCES, *APPLICATION)
    fixed = {name: packaged(__package__, f"firmware/{name}") for name in names}
    header = render(__package__, "firmware/simkrt_regs.h.jinja", map=registers)
    return fixed | {"simkrt_regs.h": header}


def register_manual() -> str:
    return render(__package__, "firmware/registers.md.jinja", map=registers, latency=READ_LATENCY)
