"""Each method's way onto the engine."""

from simkrt_model.model import IntegerModel

from .packed import Packed
from .trees import pack_trees


def pack(model: IntegerModel, threshold: float | None = None) -> Packed:
    """``threshold`` is a similarity."""
    return pack_trees(model, model.least_score(threshold or 0))
