"""An engine for trees."""

from amaranth.lib import data

from ...registers import Arch
from ..core import Capacity, Describer, Matcher
from ..tables import Tables
from .describer import FeatureDescriber
from .matcher import TreeMatcher


class TreeCapacity(Capacity):
    @property
    def arch(self) -> Arch:
        return Arch.ENGINE

    def units(self, tables: Tables, model: data.View) -> tuple[Describer, Matcher]:
        describer = FeatureDescriber(tables, model, self.limits, self.pixels)
        return describer, TreeMatcher(tables, describer.sections, self.limits, self.lanes)
