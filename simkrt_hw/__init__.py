"""The generator of SimKRT. The names in ``__all__`` are its whole public interface."""

from .generator import build_network
from .platforms.devices import Device
from .platforms.ecp5 import ecp5_pll
from .platforms.sdram import Sdram
from .platforms.serial_board import SerialBoard
from .platforms.stratix2 import NiosBoard

__all__ = ["Device", "NiosBoard", "Sdram", "SerialBoard", "build_network", "ecp5_pll"]
