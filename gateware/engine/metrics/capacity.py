"""An engine for local metrics."""

from amaranth.lib import data

from ...registers import Arch
from ..core import Capacity, Describer, Matcher
from ..tables import Tables
from .describer import MetricDescriber
from .matcher import MetricMatcher


class MetricCapacity(Capacity):
    @property
    def arch(self) -> Arch:
        return Arch.METRIC_ENGINE

    def units(self, tables: Tables, model: data.View) -> tuple[Describer, Matcher]:
        describer = MetricDescriber(tables, model, self.limits, self.pixels)
        return describer, MetricMatcher(tables, model.words, self.limits, self.lanes)
