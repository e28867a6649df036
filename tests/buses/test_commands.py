"""The hardware commands with --bus, on every design."""

import re
from dataclasses import replace

import pytest

from simkrt_gateware.bus import wishbone
from simkrt_gateware.bus.bridge import chip_buses
from simkrt_gateware.bus.bursts import BLOCK_BITS
from simkrt_hw import make_design
from simkrt_model import load_model
from simkrt_sim.buses.model import BUS_MODELS
from tests.hw.test_designs import BARE, SMALL_ENGINE, verdict
from tests.hw.test_verilog import edit, needs_icarus
from tests.platforms.compiler import gcc, needs_gcc
from tests.support.finders import SMALL
from tests.support.helpers import figures, needs_verilator, refusal, simkrt, slow

BUSES = chip_buses()
MODELS = {
    "network": ("--arch", "network"),
    "engine": SMALL_ENGINE,
    "camera": ("--camera", "24x18", "--window", "3,2,18,14"),
}
FINDER = "--frame", "{}x{}".format(*SMALL.frame), "--lanes", 7, "--snug", "--threshold", 0


def pairs(designs, *quick):
    """Each design on each bus. Building them all takes minutes, so most are slow."""
    return [
        pytest.param(design, bus, marks=() if (design, bus) in quick else slow)
        for design in designs
        for bus in BUSES
    ]


def test_every_bus_has_a_model():
    assert set(BUS_MODELS) == set(BUSES) >= {"avalon", "axi", "wishbone"}


@needs_verilator
@pytest.mark.parametrize(("design", "bus"), pairs(MODELS, ("network", "axi"), ("camera", "avalon")))
def test_simulate_answers_as_the_model_does(design, bus, tmp_path):
    given = "simulate", "model.json", "queries", "--gallery", "gallery", *MODELS[design]
    report = figures(*given, "--bus", bus, "--stall", 0.3, "--waveform", tmp_path / "run.vcd")
    assert report["mismatches"] == 0 and report["comparisons"] == 40
    assert report["labels"].count(None) == 1 and len(set(report["labels"])) > 2


@slow
@needs_verilator
@pytest.mark.parametrize("place", [("--bus", "axi", "--stall", 0.3), ("--platform", "ulx3s")])
def test_the_fast_engine_answers_as_the_model_does(place):
    given = "simulate", "model.json", "queries", "--gallery", "gallery", *SMALL_ENGINE
    report = figures(*given, "--pixels", 4, "--early-exit", "--neighbors", 2, *place)
    assert report["mismatches"] == 0 and len(set(report["labels"])) > 2


@needs_verilator
def test_simulate_goes_through_the_bridge(monkeypatch):
    monkeypatch.setattr(wishbone, "INCREMENTING", wishbone.END_OF_BURST)
    monkeypatch.setattr(wishbone, "END_OF_BURST", 0b010)
    given = "simulate", "model.json", "queries", *MODELS["network"], "--bus", "wishbone"
    assert "the bridge broke a rule" in simkrt(*given, status=1).stderr


@slow
@needs_verilator
@pytest.mark.parametrize("bus", BUSES)
def test_a_finder_gives_the_models_boxes(bus):
    report = figures("simulate", "finder.json", "frames", *FINDER, "--bus", bus, "--stall", 0.3)
    found = figures("find", "finder.json", "frames", "--all")["results"]
    assert (report["frames"], report["boxes"], report["mismatches"]) == (2, len(found), 0)
    assert report["sdram_share"] > 0


@needs_icarus
@needs_gcc
@pytest.mark.parametrize(
    ("design", "bus"),
    pairs(["network", "engine", "lmlml", "camera", "finder"], ("network", "wishbone")),
)
def test_generate_writes_a_testbench_that_passes_and_a_driver_that_compiles(design, bus, tmp_path):
    options = ("finder.json", *FINDER) if design == "finder" else BARE[design]
    figures("generate", *options, "--bus", bus, "--name", "mine", "-o", tmp_path)
    assert re.match(r"PASS: .*[1-9]", verdict(tmp_path, "mine"))
    if sources := list((tmp_path / "mine_driver").glob("*.c")):
        gcc(tmp_path / "mine_driver", "-fsyntax-only", *sources)
    # The last word that it expects.
    steps = (tmp_path / "mine_steps.hex").read_text().split()
    last = max(n for n, step in enumerate(steps) if step[1] in "27" and step[4:12] == "f" * 8)
    steps[last] = f"{int(steps[last], 16) ^ 1:x}"
    edit(tmp_path / "mine_steps.hex", r"(?s).*", "\n".join(steps))
    assert verdict(tmp_path, "mine") == "FAIL: 1 words were wrong"


@needs_icarus
def test_the_testbenchs_memory_may_end_inside_a_bursts_block(tmp_path):
    """Its Wishbone memory reads ahead, to the end of the block."""
    model = load_model("model.json")
    model = replace(model, preprocessing=replace(model.preprocessing, width=10))
    make_design(model, arch="network", bus="wishbone", name="mine").generate(tmp_path)
    assert len((tmp_path / "mine_memory.hex").read_text().split()) % (1 << BLOCK_BITS)
    assert verdict(tmp_path, "mine").startswith("PASS")


@pytest.mark.parametrize(("design", "bus"), pairs(MODELS, ("network", "axi")))
def test_estimate_counts_the_bridge_and_no_board(design, bus):
    command = "estimate", "model.json", *MODELS[design], "--platform", "ulx3s"
    plain, found = figures(*command), figures(*command, "--bus", bus)
    assert found["fits"] and found["stages"].get("board", {}).get("logic", 0) == 0
    if design == "camera":
        assert found["core"]["logic"] > plain["core"]["logic"]
    else:
        assert found["stages"]["bus"]["logic"] >= {"axi": 500, "wishbone": 50}.get(bus, 0)


def test_on_another_bus_a_platform_only_names_the_part(tmp_path):
    given = *BARE["network"], "--platform", "ulx3s", "--bus", "wishbone", "-o", tmp_path / "out"
    assert "over a serial line" in refusal("build", *given) and not (tmp_path / "out").exists()
    assert figures("generate", *given)["top"] == "simkrt_wishbone"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("estimate", "model.json", "--bus", "pci"), "avalon, axi, wishbone"),
        (("estimate", "model.json", "--bus", "serial"), "avalon, axi, wishbone"),
        (("estimate", "finder.json", *FINDER[:2], "--bus", "pci"), "avalon, axi, wishbone"),
        (
            ("simulate", "model.json", "queries", "--bus", "axi", "--simulator", "amaranth"),
            "Verilator only",
        ),
    ],
)
def test_what_makes_no_sense_is_refused(arguments, cause):
    assert cause in refusal(*arguments)
