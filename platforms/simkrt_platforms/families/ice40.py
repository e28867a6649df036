"""Lattice's iCE40, and its PLL."""

import math
from bisect import bisect
from itertools import product

from amaranth import ClockSignal, Instance, Module, Signal
from amaranth.build import Platform
from amaranth.lib.cdc import FFSynchronizer

from simkrt_model.util.errors import InputError

from .base import FPGA_FAMILIES, Device, FpgaFamily
from .clocks import add_start_up_reset
from .mapping import MemoryMapping, Tile
from .resources import BlockRam, MemoryShape, Resources

EBR = BlockRam("EBR", ((2048, 2), (1024, 4), (512, 8), (256, 16)))
# The UltraPlus has these. Each has one port, and takes no initial contents.
SPRAM = BlockRam("SPRAM", ((16384, 16),), "large_blocks")
# There is no LUT memory, so a small one is made of registers.
MAPPING = MemoryMapping(4, (Tile.of(EBR, 64, byte=1),))
DSP_BITS = 16
# Run this before "synth_ice40 -dsp". If Yosys 0.69 or 0.71 takes two registers after a product into
# its DSP, it replaces the product with zero and only warns. Keeping the first register's output
# prevents that, and the warning becomes an error.
BEFORE_DSPS = (
    "logger -werror Driver-driver; proc; opt -nodffe -nosdff; "
    "setattr -set keep 1 t:$mul %co:+[Y] %co:+$dff[D] t:$dff %i %co:+[Q] w:* %i"
)
YOSYS_CELLS: dict[str, dict[str, float]] = {
    "SB_LUT4": {"logic": 1},
    "SB_DFF": {"registers": 1},
    "SB_MAC16": {"multipliers": 1},
    "SB_RAM40_4K": {"memory_blocks": 1, "memory_bits": EBR.bits},
    "SB_SPRAM256KA": {"large_blocks": 1, "memory_bits": SPRAM.bits},
}
PHASE_DETECTOR_HZ = 10e6, 133e6
OSCILLATOR_HZ = 533e6, 1066e6
OUTPUT_HZ = 16e6, 275e6
# The phase detector's rates at which icepll takes the next loop filter.
FILTER_STEPS_HZ = 17e6, 26e6, 44e6, 66e6, 101e6
ICE40_UP5K = Device("iCE40UP5K", "ice40", 5_280, 5_280, 8, ((EBR, 30), (SPRAM, 4)))
PARTS = (
    ICE40_UP5K,
    Device("iCE40HX1K", "ice40", 1_280, 1_280, 0, ((EBR, 16),)),
    Device("iCE40LP1K", "ice40", 1_280, 1_280, 0, ((EBR, 16),)),
    Device("iCE40HX4K", "ice40", 3_520, 3_520, 0, ((EBR, 20),)),
    Device("iCE40HX8K", "ice40", 7_680, 7_680, 0, ((EBR, 32),)),
    Device("iCE40LP8K", "ice40", 7_680, 7_680, 0, ((EBR, 32),)),
)


class Ice40(FpgaFamily):
    logic_unit = "LUT4s"
    multiplier_unit = "16x16 multipliers"
    block = EBR
    # As nextpnr packed the small engine.
    lone_registers = 0.6
    parts = PARTS
    yosys_script = f"{BEFORE_DSPS}; synth_ice40 -dsp -spram"
    yosys_cells = YOSYS_CELLS

    def memory(self, memory: MemoryShape) -> Resources:
        return MAPPING.cheapest(memory)

    def multipliers(self, a_bits: int, b_bits: int) -> float:
        if min(a_bits, b_bits) < 2 or a_bits + b_bits < 11:
            return 0
        return math.ceil(a_bits / DSP_BITS) * math.ceil(b_bits / DSP_BITS)


FPGA_FAMILIES.register("ice40", Ice40())


def ice40_pll(platform: Platform, clock_hz: int) -> Module:
    """Drives the ``sync`` domain from the board's clock, and holds it in reset until it is steady.

    Parameters
    ----------
    platform : amaranth.build.Platform
        An iCE40 platform whose ``default_clk`` is on the PLL's own pin.
    clock_hz : int
        The rate to make.
    """
    m = Module()
    given, locked, steady = platform.default_clk_frequency, Signal(), Signal()
    divide, multiply, halvings = _ratio(given, clock_hz)
    m.submodules.pll = Instance(
        "SB_PLL40_PAD",
        p_FEEDBACK_PATH="SIMPLE",
        p_DIVR=divide - 1,
        p_DIVF=multiply - 1,
        p_DIVQ=halvings,
        p_FILTER_RANGE=1 + bisect(FILTER_STEPS_HZ, given / divide),
        i_PACKAGEPIN=platform.request(platform.default_clk, dir="-").io,
        i_RESETB=1,
        i_BYPASS=0,
        o_PLLOUTGLOBAL=ClockSignal(),
        o_LOCK=locked,
    )
    m.submodules.locked = FFSynchronizer(locked, steady, o_domain="start")
    add_start_up_reset(m, clock_hz, steady)
    return m


def _ratio(given: float, target: int) -> tuple[int, int, int]:
    """(input divider, feedback divider, log2 of the output divider)"""
    for divide, halvings in product(range(1, 17), range(1, 7)):
        multiply, rest = divmod((target << halvings) * divide, given)
        rates = given / divide, target << halvings, target
        ranges = PHASE_DETECTOR_HZ, OSCILLATOR_HZ, OUTPUT_HZ
        if not rest and all(a <= rate <= b for rate, (a, b) in zip(rates, ranges, strict=True)):
            return divide, int(multiply), halvings
    raise InputError(f"an iCE40's PLL cannot make {target / 1e6:g} MHz from {given / 1e6:g} MHz")
