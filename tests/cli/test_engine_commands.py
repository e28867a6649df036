"""Choosing, sizing, generating and packing for an engine, from the command line."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from simkrt_gateware.core.registers import shortages
from simkrt_hw import make_design
from simkrt_hw.packing.methods import pack
from simkrt_hw.packing.options import EngineOptions
from simkrt_hw.packing.sizing import choose_capacity
from simkrt_model.data.preprocessing import Preprocessing
from simkrt_model.descriptors.base import Feature
from simkrt_model.descriptors.hog import Hog
from simkrt_model.fixed.pixels import Rect
from simkrt_model.methods.trees.kernels import Linear
from simkrt_model.methods.trees.model import TreeModel
from simkrt_model.methods.trees.tree import Leaf, Split
from simkrt_model.storage.model_file import load_model, save_model
from simkrt_platforms.firmware.driver import STRICT_FLAGS
from tests.platforms.compiler import PROGRAMS, needs_gcc
from tests.support.helpers import figures, needs_verilator, refusal, simkrt, slow

SMALL = ("--snug", "--lanes", 1, "--hold-prototypes", 3)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Too large for a network."""
    rects = [Rect(x, y, 10, 10) for x in range(0, 55, 5) for y in range(0, 55, 5)]
    trees = [Split(n % len(rects), Linear(0.4, 0.3), Leaf(1), Leaf(-1)) for n in range(400)]
    model = TreeModel(Preprocessing(60, 60), tuple(Feature(Hog(), r) for r in rects), tuple(trees))
    save_model(model, path := tmp_path_factory.mktemp("large") / "large.json")
    return path


def test_auto_is_the_network_where_it_fits_and_else_an_engine_that_does(model_file, large):
    assert figures("estimate", model_file)["arch"] == "network"
    home, small = (figures("estimate", large, "--platform", p) for p in ("stratix2", "ulx3s-25f"))
    assert (home["arch"], home["fits"], small["arch"], small["fits"]) == ("engine", True) * 2
    assert home["engine"]["lanes"] == 9 > small["engine"]["lanes"]
    assert home["resources"]["large_blocks"] == 2
    assert home["queries_per_second"] > small["queries_per_second"]


@slow
def test_an_engine_gives_up_shared_passes_before_its_gallery(large):
    options = EngineOptions(lanes=17, pixels=4, prototypes=51)
    capacity = make_design(load_model(large), platform="stratix2", engine=options).capacity
    assert (capacity.sharers, capacity.limits["max_width"]) == (1, 128)


def test_only_a_platform_shrinks_an_engine_and_that_is_said(large):
    said = simkrt("estimate", large, "--platform", "ulx3s-25f").output
    assert "it carries at most 83 images a second" in said
    assert "the usual engine exceeds the LFE5U-25F; taking --lanes" in said
    many = make_design(load_model(large), engine=EngineOptions(prototypes=400)).capacity
    assert (many.lanes, many.limits["max_width"]) == (9, 128)


def test_an_engine_for_many_splits_holds_as_many_trees(model_file, large):
    model = load_model(large)
    stumps = replace(model, trees=(replace(model.trees[0], left=Leaf(0.999)),) * 2048)
    needs = pack(stumps.quantise()).needs["max_score_bits"]
    capacity = choose_capacity(pack(load_model(model_file).quantise()), EngineOptions(splits=2048))
    assert 32 < needs <= capacity.limits["max_score_bits"]


def test_the_usual_engine_holds_a_thousand_stumps(model_file, large):
    model = load_model(large)
    trees = tuple(replace(tree, left=Leaf(0.999)) for tree in (model.trees * 3)[:1000])
    stumps = replace(model, trees=trees)
    needs = pack(stumps.quantise()).needs
    for first in (stumps, load_model(model_file)):
        assert not list(shortages(needs, make_design(first, arch="engine").capacity.limits))


def test_a_gallery_that_exceeds_the_sdram_does_not_fit(large):
    few, many = (figures("estimate", large, *SMALL, "--gallery-size", n) for n in (3600, 3700))
    assert few["fits"] and not many["fits"] and "bytes of SDRAM" in many["exceeded"][0]


def test_a_family_that_is_left_out_saves_area(large):
    both, one = (
        figures("estimate", large, *SMALL, "--hold-features", names)["core"]["logic"]
        for names in ("hog,haar", "hog")
    )
    assert one < 0.9 * both


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        (("--hold-splits", 399), 4, "of 399 that the engine holds. Give --hold-splits 400"),
        (("--hold-bytes", 900), 4, "of 225 that the engine holds. Give --hold-bytes 968"),
        (("--hold-size", "60x59"), 4, "60 pixels down an image, of 59"),
        (("--hold-features", "haar"), 4, "13 grid lines for HOG, of 0"),
        (("--lanes", 33), 2, "from 1 to 32"),
        (("--pixels", 3), 2, "one of (1, 2, 4)"),
        (("--share", 3), 2, "one of (1, 2, 4)"),
        (("--share", 4, "--lanes", 3), 2, "needs as many lanes"),
        (("--share", 2, "--hold-features", "hog,cov"), 2, "without cov"),
        (("--share", 2, "--platform", "icebreaker"), 2, "is for a gallery in SDRAM"),
        (("--lanes", 2, "--arch", "network"), 2, "are an engine's"),
        (("--lanes", 1, "--hold-prototypes", 999, "--platform", "ulx3s"), 4, "EBR blocks, of 187"),
    ],
)
def test_an_engine_that_cannot_be_is_refused(large, tmp_path, options, status, cause):
    assert cause in refusal("generate", large, "-o", tmp_path, *options, status=status)
    assert not list(tmp_path.iterdir())


@needs_gcc
def test_the_stratix_project_has_an_m_ram_and_firmware_that_compiles(model_file, large, tmp_path):
    made = figures("generate", model_file, "-o", tmp_path, "--platform", "stratix2", *SMALL)
    verilog = next(Path(f) for f in made["files"] if f.endswith("simkrt_avalon.v")).read_text()
    assert verilog.count('"M-RAM, no_rw_check"') == 1 and "large_gallery[0]" not in verilog

    packed = figures("pack", large, "-o", tmp_path / "firmware" / "odd */ name.c".replace("/", ""))
    assert packed["name"] == "simkrt_model_odd___name" and packed["needs"]["max_steps"] == 400
    sources = sorted((tmp_path / "firmware").glob("*.c"))
    command = ["gcc", *STRICT_FLAGS, f"-I{PROGRAMS / 'hal'}", "-nostdlib", "-r", *sources]
    subprocess.run([*command, "-o", tmp_path / "all.o"], check=True)


def test_a_bare_engine_comes_with_its_driver(model_file, tmp_path):
    made = figures("generate", model_file, "-o", tmp_path, *SMALL)
    assert (made["top"], made["arch"]) == ("simkrt_avalon", "engine")
    assert (tmp_path / "driver" / "simkrt_packed_model.c").is_file()


def test_an_engine_simulates_without_verilator(model_file, digits, tmp_path):
    options = "--simulator=amaranth", "--comparisons=20", *SMALL
    report = figures("simulate", model_file, digits[1], *options)
    assert (report["simulator"], report["queries"], report["mismatches"]) == ("amaranth", 2, 0)


@needs_verilator
def test_a_serial_board_is_given_its_model_and_its_gallery_in_parts(model_file, digits, tmp_path):
    simkrt("gallery", "add", gallery := tmp_path / "gallery", digits[0], "--per-class", 2)
    options = "--gallery", gallery, "--comparisons", 100, "--platform", "ulx3s", *SMALL
    report = figures("simulate", model_file, digits[1], *options)
    assert (report["arch"], report["queries"], report["mismatches"]) == ("engine", 5, 0)
    assert report["memory"]["gallery_parts"] > 1
    estimated = figures("estimate", model_file, "--gallery-size", 20, "--platform", "ulx3s", *SMALL)
    assert 1 <= estimated["cycles_per_query"] / report["cycles_per_query"] < 2
