"""Kernels, equal to the integer forms in ``simkrt_model.kernels``."""

from amaranth import Module, Mux
from amaranth.build import Platform

from simkrt_model.formats import round_shift
from simkrt_model.kernels import FixedKernel

from .arithmetic import wire
from .datapath import Process
from .streams import channel, transfer


class KernelProcess(Process):
    """From a distance to the share that goes left. Holds two tokens."""

    def __init__(self, kernel: FixedKernel, distance_bits: int) -> None:
        self._kernel = kernel
        super().__init__(distance_bits, range(kernel.formats.kernel_one + 1))

    def elaborate(self, platform: Platform | None) -> Module:
        m = Module()
        ramp, distance = self._kernel, self.i.payload
        below = wire(m, ramp.end - distance, "below")
        beyond = (distance - (ramp.end - ramp.width))[-1]
        clipped = Mux(below[-1], 0, Mux(beyond, ramp.width, below))
        climb = channel(range(ramp.width + 1), "climb")
        transfer(m, [self.i], (climb, clipped))
        transfer(m, [climb], (self.o, round_shift(climb.payload * ramp.slope, ramp.shift)))
        return m
