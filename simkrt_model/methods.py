"""The two methods' models, for code that serves both."""

from .lmlml.model import IntegerMetricModel, MetricModel
from .model import IntegerModel, Model

METHODS = ("simkrt", "lmlml")

# A trained model. Beyond being a ``Comparator``, each has ``quantise``, ``best_form``,
# ``formats``, ``threshold``, ``groups`` and ``trained_on``.
AnyModel = Model | MetricModel
AnyIntegerModel = IntegerModel | IntegerMetricModel
