from dataclasses import replace

import pytest

from simkrt_hw.designs.network import advice
from simkrt_hw.designs.network.design import NetworkDesign
from simkrt_hw.estimate.area import estimate_network
from simkrt_hw.estimate.budget import scarcest
from simkrt_model.data.preprocessing import Preprocessing
from simkrt_model.descriptors.base import Feature
from simkrt_model.descriptors.haar import Haar
from simkrt_model.descriptors.hog import Hog
from simkrt_model.fixed.pixels import Rect
from simkrt_model.methods.trees.kernels import Linear, Rbf
from simkrt_model.methods.trees.model import TreeModel
from simkrt_model.methods.trees.tree import Leaf, Split
from simkrt_model.storage.model_file import save_model
from simkrt_model.util.errors import FitError
from simkrt_platforms.boards.catalogue import find_board
from simkrt_platforms.families.ecp5 import LFE5U_85F
from simkrt_platforms.families.ice40 import ICE40_UP5K
from simkrt_platforms.families.resources import Resources
from simkrt_platforms.families.stratix2 import EP2S60
from tests.support.helpers import figures, refusal, simkrt

RAMP = Linear(0.4, 0.3)


def stumps(count, descriptor, kernel=RAMP):
    features = tuple(Feature(descriptor, Rect(n % 40, n // 40, 20, 20)) for n in range(count))
    trees = tuple(Split(n, kernel, Leaf(0.7), Leaf(-0.4)) for n in range(count))
    return TreeModel(Preprocessing(60, 60), features, trees or (Leaf(0.5),))


def test_cycles_are_those_of_the_simulation(model_file, digits):
    found = figures("estimate", model_file, "--platform", "ulx3s")
    simulated = figures(
        "simulate", model_file, digits[1], "--comparisons=4", "--simulator=amaranth"
    )
    assert found["cycles_per_comparison"] == simulated["cycles_per_comparison"]
    assert found["comparisons_per_second"] == 1e8 / found["cycles_per_comparison"]
    assert (found["fits"], found["advice"], found["capacities"]["logic"]) == (True, [], 83_640)
    assert sum(stage["logic"] for stage in found["stages"].values()) == found["resources"]["logic"]


def test_memories_are_counted_in_blocks():
    needed = estimate_network(stumps(3, Hog(), Rbf(4.0)), EP2S60)
    # Two line buffers of 60 x 16, and three tables of 257 x 9.
    assert (needed.memory_blocks, needed.small_blocks, needed.memory_bits) == (5, 0, 5 * 4608)
    assert estimate_network(stumps(3, Haar()), EP2S60).memory_bits == 0


def test_area_follows_the_widths():
    model = stumps(16, Haar())
    usual, narrow = (
        estimate_network(m, LFE5U_85F) for m in (model, replace(model, formats=advice.NARROW))
    )
    assert 0.6 * usual.logic < narrow.logic < 0.9 * usual.logic


def test_a_model_that_is_too_large_gets_a_budget_that_fits(tmp_path):
    save_model(stumps(300, Hog()), path := tmp_path / "large.json")
    found, board = figures("estimate", path, "--arch=network"), find_board("stratix2")
    assert not found["fits"] and "ALUTs, of 43,516 usable" in found["exceeded"][0]
    most = found["max_splits"]
    assert f"--max-splits {most}," in simkrt("estimate", path, "--arch=network").stdout
    assert NetworkDesign(stumps(most, Hog()), board=board).check_fits().fits
    with pytest.raises(FitError, match=r"EP2S60.*--max-splits.*--features haar") as caught:
        NetworkDesign(stumps(most * 3 // 2, Hog()), board=board).check_fits()
    assert caught.value.exit_status == 4


def test_a_model_with_no_split_fits():
    assert (
        NetworkDesign(stumps(0, Hog()), board=find_board("ulx3s-25f")).estimate().core.logic < 200
    )


def test_a_missing_model_is_named(tmp_path):
    assert "absent.json" in refusal("estimate", tmp_path / "absent.json")


def test_an_area_counts_the_luts_that_only_feed_a_register():
    needed = Resources(logic=2_040, registers=1_000)
    assert scarcest(needed, ICE40_UP5K) == (50, "LUT4s (with those that only feed a register)")
    assert scarcest(needed, LFE5U_85F)[0] == 100 * 2_040 / LFE5U_85F.logic
