"""Each method's way onto the engine."""

from simkrt_model.model import Model

from .packed import Packed
from .trees import pack_trees


def pack(model: Model) -> Packed:
    integer = model.quantise()
    return pack_trees(integer, integer.least_score(model.threshold or 0))
