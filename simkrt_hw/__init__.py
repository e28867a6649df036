"""The generator of SimKRT. The names in ``__all__`` are its whole public interface."""

from .generator import build_network

__all__ = ["build_network"]
