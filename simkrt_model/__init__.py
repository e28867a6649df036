"""The golden model of SimKRT. The names in ``__all__`` are its whole public interface."""

from .errors import InputError, SimKRTError
from .modelfile import load_model, save_model

__all__ = ["InputError", "SimKRTError", "load_model", "save_model"]
