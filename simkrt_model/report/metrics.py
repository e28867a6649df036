"""What a page shows of an LMLML model."""

import numpy as np

from ..descriptors.bank import fixed_form
from ..lmlml.inputs import Descriptors
from ..lmlml.model import MetricModel


def factors(model: MetricModel) -> list[np.ndarray]:
    """The L of each metric, in the units of the margin."""
    return np.split(model.factors * model.scale**0.5, np.cumsum(model.ranks)[:-1])


def attention(model: MetricModel, height: int, width: int) -> np.ndarray:
    """For each pixel, how much the metrics weigh what is measured there, in percent of the most."""
    mapping = model.factors.astype(np.float64) @ model.projection
    weights = np.square(mapping).sum(axis=0)
    if isinstance(model.inputs, Descriptors):
        heat, start = np.zeros((height, width)), 0
        for feature in model.inputs.features:
            (x, y, across, down), stop = feature.rect, start + fixed_form(feature.descriptor).length
            heat[y : y + down, x : x + across] += weights[start:stop].sum() / feature.rect.area
            start = stop
    else:
        heat = weights.reshape(height, width, -1).sum(axis=2)
    return 100 * heat / (heat.max() or 1)
