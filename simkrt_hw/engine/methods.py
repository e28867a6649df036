"""Each method's way onto the engine."""

from simkrt_model.methods import AnyIntegerModel
from simkrt_model.model import IntegerModel

from .metrics import pack_metrics
from .packed import Packed
from .trees import pack_trees


def pack(model: AnyIntegerModel, threshold: float | None = None) -> Packed:
    """``threshold`` is a similarity."""
    least = model.least_score(threshold or 0)
    if isinstance(model, IntegerModel):
        return pack_trees(model, least)
    return pack_metrics(model, least)
