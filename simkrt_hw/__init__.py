"""The generator of SimKRT. The names in ``__all__`` are its whole public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .generator import build_network
    from .platforms.devices import Device
    from .platforms.ecp5 import ecp5_pll
    from .platforms.sdram import Sdram
    from .platforms.serial_board import SerialBoard
    from .platforms.stratix2 import NiosBoard, NiosStratixIIPlatform

__all__ = [
    "Device",
    "NiosBoard",
    "NiosStratixIIPlatform",
    "Sdram",
    "SerialBoard",
    "build_network",
    "ecp5_pll",
]

_HOMES = {
    "Device": ".platforms.devices",
    "NiosBoard": ".platforms.stratix2",
    "NiosStratixIIPlatform": ".platforms.stratix2",
    "Sdram": ".platforms.sdram",
    "SerialBoard": ".platforms.serial_board",
    "build_network": ".generator",
    "ecp5_pll": ".platforms.ecp5",
}


def __getattr__(name: str) -> Any:
    """Loaded when first used, so that the command can catch a Ctrl-C while it starts."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
