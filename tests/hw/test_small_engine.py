"""The small engine as a design: how it is chosen, and its Verilog under both drivers."""

import json
from dataclasses import replace

import numpy as np
import pytest
from amaranth import Module
from amaranth.back import rtlil
from amaranth.lib.memory import Memory

from simkrt_gateware.bus.bridge import chip_buses
from simkrt_gateware.serial.flash import flash_image
from simkrt_hw import Camera, EngineOptions, make_design, make_finder_design
from simkrt_hw.designs.engine.small import SmallEngineDesign
from simkrt_hw.estimate.budget import scarcest
from simkrt_hw.explore import design_points
from simkrt_hw.packing.methods import pack
from simkrt_hw.packing.small import small_room
from simkrt_hw.verify import system
from simkrt_model.descriptors.base import Feature
from simkrt_model.descriptors.covariance import LogCovariance
from simkrt_model.descriptors.haar import Haar
from simkrt_model.descriptors.hog import Hog
from simkrt_model.fixed.formats import Formats
from simkrt_model.fixed.pixels import Rect
from simkrt_model.methods.trees.kernels import Rbf
from simkrt_model.util.errors import FitError, InputError
from simkrt_platforms.boards.icebreaker import ICEBREAKER
from simkrt_platforms.boards.stratix2 import STRATIX2
from simkrt_platforms.boards.ulx3s import ULX3S_85F
from simkrt_platforms.toolchains import nextpnr_ice40
from simkrt_platforms.toolchains.yowasp import YOSYS, run_tool
from simkrt_sim import serial_bench, system_bench
from simkrt_sim.system_bench import Session
from tests.hw.test_designs import verdict
from tests.hw.test_verilog import needs_icarus
from tests.support.finders import TASK
from tests.support.helpers import needs_verilator, slow
from tests.support.networks import learned_model, random_network, usual_network

SMALL = EngineOptions(small=True)
WHOLE = Rect(0, 0, 6, 6)
FIXED = Feature(Hog(), WHOLE), Feature(Haar("line-y"), WHOLE)
BLEND = learned_model(random_network((6, 6, 3), [((3, 3), 16, 2, 1), ((2, 2), 32, 2, 0)]), FIXED)
FIXED_ONLY = replace(BLEND, features=FIXED, trees=BLEND.trees[:2])
LEARNED, OTHER = (learned_model(random_network((4, 4, 3), [((3, 3), 16, 2, 1)], n)) for n in (0, 1))
ON_BOARD = SmallEngineDesign(LEARNED, board=ICEBREAKER, options=SMALL)
FLASHES = {
    "whole": lambda image: image,
    "erased": lambda image: b"",
    "cut short": lambda image: image[:-100],
    "a wrong bit": lambda image: image[:2001] + bytes([image[2001] ^ 1]) + image[2002:],
    "another model": lambda _: flash_image(pack(OTHER.quantise()).contents),
}


def session(model, /, prototypes=5, **others):
    shape = prototypes + 5, *model.preprocessing.shape
    images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    return Session(images[:prototypes], np.arange(prototypes), images[prototypes:], **others)


def check(model, given, outcome):
    assert outcome.answers == list(system.expected_answers(model.quantise(), given))
    assert len({answer.checksum for answer in outcome.answers}) > 1


@needs_verilator
@pytest.mark.parametrize(
    "bus", [bus if bus == "axi" else pytest.param(bus, marks=slow) for bus in chip_buses()]
)
def test_the_c_driver_loads_one_model_after_another_and_spills_a_large_gallery(bus):
    design = SmallEngineDesign(BLEND, options=replace(SMALL, prototypes=1), part=ULX3S_85F, bus=bus)
    grey = learned_model(random_network((4, 4, 1), [((3, 3), 16, 2, 1)]))
    runs = [(BLEND, session(BLEND, stall=0.5)), (BLEND, session(BLEND, design.room + 1))]
    runs += [(m, session(m, model=pack(m.quantise()).to_bytes())) for m in (FIXED_ONLY, grey)]
    program, board = system.build_with_driver(design), (STRATIX2.sdram, STRATIX2.clock_hz)
    outcomes = system_bench.run(program, [given for _, given in runs], *board)
    for run, outcome in zip(runs, outcomes, strict=True):
        check(*run, outcome)


@slow
@needs_icarus
@pytest.mark.parametrize("bus", chip_buses())
def test_its_generated_testbench_passes(bus, tmp_path):
    SmallEngineDesign(BLEND, options=SMALL, bus=bus, name="mine").generate(tmp_path)
    assert verdict(tmp_path, "mine").startswith("PASS")


@needs_verilator
def test_on_a_serial_board_it_holds_the_query_and_takes_the_estimated_cycles():
    given = session(LEARNED, 20)
    outcome = system.run_with_bridge(ON_BOARD, given, ON_BOARD.target)
    assert outcome.failure is None
    check(LEARNED, given, outcome)
    assert np.mean(outcome.cycles) == pytest.approx(ON_BOARD.query_cycles(20), rel=0.05)


@pytest.fixture(scope="module")
def program():
    return system.build_with_bridge(ON_BOARD, ON_BOARD.target)


@needs_verilator
@pytest.mark.parametrize("flash", FLASHES)
def test_only_a_whole_model_is_taken_from_the_flash_and_else_the_host_sends_it(program, flash):
    image, given = ON_BOARD.target.flash_image(), session(LEARNED, 2)
    with serial_bench.power_on(program, flash=FLASHES[flash](image)) as port:
        core = ON_BOARD.connect(port)
        assert (core.link.bytes_sent < len(image) / 10) == (flash == "whole")
        (found,) = core.rank(given.queries[:1], given.prototypes)
    assert found.matches == next(system.expected_answers(LEARNED.quantise(), given)).matches


def test_the_project_has_the_flashs_image_and_the_parts_hard_blocks(tmp_path):
    ON_BOARD.generate(tmp_path)
    assert (tmp_path / "simkrt_flash.bin").read_bytes() == flash_image(ON_BOARD.packed.contents)
    assert "spi_flash_1x_0__cipo__io 17" in (tmp_path / "simkrt_top.pcf").read_text()
    assert "synth_ice40 -dsp -spram" in (tmp_path / "simkrt_top.ys").read_text()


@slow
def test_a_rom_that_does_not_fill_its_block_keeps_its_contents(tmp_path):
    words = np.random.default_rng(0).integers(0, 8, 1024).tolist()
    m = Module()
    m.submodules.rom = rom = Memory(shape=3, depth=len(words), init=words)
    port = rom.read_port()
    (tmp_path / "rom.il").write_text(rtlil.convert(m, ports=[port.addr, port.data]))
    steps = nextpnr_ice40.synthesis("iCE40UP5K", "top").replace("\n", "; ")
    run_tool(YOSYS, ["-q", "-p", f"read_rtlil rom.il; {steps} -json rom.json"], tmp_path)
    cells = json.loads((tmp_path / "rom.json").read_text())["modules"]["top"]["cells"]
    (block,) = (cell for cell in cells.values() if cell["type"] == "SB_RAM40_4K")
    contents = "".join(block["parameters"][f"INIT_{n:X}"] for n in range(16))
    assert contents.count("1") == sum(word.bit_count() for word in words)


def test_the_usual_network_gets_it_on_an_icebreaker():
    model = learned_model(usual_network((60, 60, 3)))
    point = design_points.engine(model, design_points.Request(ICEBREAKER, 51, fps=30))
    assert point.meets and point.flags == ["--arch", "engine", "--small", "--hold-prototypes", "51"]
    found = point.resources
    assert (found.multipliers, found.memory_blocks, found.large_blocks) == (7, 30, 4)
    assert isinstance(point.make_design(model, ICEBREAKER), SmallEngineDesign)


def test_it_is_the_last_resort_of_a_part():
    design = make_design(LEARNED, platform="icebreaker")
    assert isinstance(design, SmallEngineDesign) and design.fits()


@slow
def test_where_nothing_fits_it_gives_the_advice():
    with pytest.raises(FitError, match=r"a small engine .* EBR blocks.* half of the microcode"):
        make_design(BLEND, platform="icebreaker").check_fits()


def test_the_advice_names_an_option_that_rules_it_out():
    design = make_design(FIXED_ONLY, platform="icebreaker", engine=EngineOptions(early_exit=True))
    assert "leave --early-exit out" in design.estimate(1).advice[-1]


def test_it_is_the_last_resort_of_an_area():
    design = make_design(FIXED_ONLY, platform="stratix2", engine=EngineOptions(area=16))
    assert isinstance(design, SmallEngineDesign)
    assert scarcest(design.estimate().resources, STRATIX2.device)[0] <= 16
    roomy = make_design(FIXED_ONLY, platform="stratix2", engine=EngineOptions(area=90))
    assert not isinstance(roomy, SmallEngineDesign)
    with pytest.raises(FitError, match=r"lanes 1.*a small engine .* gives an estimated"):
        make_design(FIXED_ONLY, platform="stratix2", engine=EngineOptions(area=5))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"lanes": 2}, "leave --lanes out"),
        ({}, {"multipliers": 16}, "leave --multipliers out"),
        ({"features": (Feature(LogCovariance(), WHOLE),) * 3}, {}, "no logcov features"),
        ({"trees": (replace(BLEND.trees[0], kernel=Rbf(1)),)}, {}, "no RBF kernels"),
        ({"formats": Formats(descriptor_bits=11)}, {}, "at most 10 --descriptor-bits"),
        ({"formats": Formats(membership_bits=16, label_bits=16)}, {}, "bits of a score"),
    ],
)
def test_what_it_lacks_is_refused(change, options, message):
    with pytest.raises(FitError, match=message):
        make_design(replace(BLEND, **change), engine=replace(SMALL, **options)).estimate()


def test_a_gallery_is_held_whole_or_refused():
    long = replace(FIXED_ONLY, features=tuple(Feature(Hog(), Rect(0, 0, 4, 4)) for _ in range(32)))
    most = small_room(pack(long.quantise()))
    assert make_design(long, engine=replace(SMALL, prototypes=most)).room == most
    with pytest.raises(FitError, match=f"give --hold-prototypes {most}$"):
        make_design(long, engine=replace(SMALL, prototypes=most + 1)).estimate()


def test_the_advice_names_the_room_that_was_asked_for():
    options = replace(SMALL, prototypes=1, splits=1 << 17)
    design = make_design(FIXED_ONLY, platform="icebreaker", engine=options)
    assert "Ask for less with --hold-splits." in design.estimate(1).advice


def test_a_camera_design_and_a_finder_have_none():
    with pytest.raises(InputError, match="no small engine"):
        make_finder_design(TASK.finder, (32, 32), engine=SMALL)
    with pytest.raises(InputError, match="no small engine"):
        make_design(BLEND, engine=SMALL, camera=Camera((32, 32)))
