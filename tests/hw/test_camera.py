"""The engine with no processor, against what software makes of the same frames."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from amaranth.sim import Simulator
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

from simkrt_gateware.lib.verilog import component_verilog
from simkrt_hw import make_design
from simkrt_hw.designs.camera.frames import Stage, expected, seen
from simkrt_hw.designs.camera.recogniser import TOP, Camera, build_recogniser
from simkrt_hw.packing.options import EngineOptions
from simkrt_model.data.dataset import Dataset
from simkrt_model.data.layouts import list_images
from simkrt_model.data.preprocessing import RESIZE_MODES, Preprocessing, is_blank
from simkrt_model.data.scaling import WEIGHT_BITS, scaling
from simkrt_model.descriptors.base import Feature
from simkrt_model.descriptors.haar import Haar
from simkrt_model.evaluation.classification import classify
from simkrt_model.fixed.pixels import Rect
from simkrt_model.gallery.prototypes import select_prototypes
from simkrt_model.matching.knn import NOBODY
from simkrt_model.matching.threshold import GalleryThreshold
from simkrt_model.methods.trees.kernels import Linear
from simkrt_model.methods.trees.model import TreeModel
from simkrt_model.methods.trees.tree import Leaf, Split
from simkrt_model.storage.model_file import load_model
from simkrt_model.util.errors import InputError
from simkrt_sim import camera_bench
from simkrt_sim.camera_bench import Event, Frame, Timing
from tests.gateware.bench import trace
from tests.support import strategies
from tests.support.helpers import figures, needs_verilator, refusal

MODES = st.sampled_from(RESIZE_MODES)
CHANNELS = st.sampled_from([1, 3])


@st.composite
def views(draw, largest, side):
    """(a model's input, a frame's size, a window that can be scaled down to it)"""
    sides = st.integers(4, side)
    image = draw(st.builds(Preprocessing, sides, sides, CHANNELS, MODES))
    frame = [draw(st.integers(max(least, 8), largest)) for least in (image.width, image.height)]
    width, height = (
        draw(st.integers(image.width, frame[0])),
        draw(st.integers(image.height, frame[1])),
    )
    x, y = draw(st.integers(0, frame[0] - width)), draw(st.integers(0, frame[1] - height))
    try:
        scaling(image, tuple(frame), window := Rect(x, y, width, height))
    except InputError:
        assume(False)
    return image, tuple(frame), window


def scale_lines(lines, table):
    sums, outputs = [0, 0], []
    for line, shares in zip(lines.astype(np.int64), table, strict=True):
        for n, (weight, starts, ends) in enumerate(shares):
            sums[n] = (1 << WEIGHT_BITS - 1 if starts else sums[n]) + line * weight
            outputs += [sums[n] >> WEIGHT_BITS] * ends
        assert not (shares[0].ends and shares[1].ends)
    return np.array(outputs)


@settings(max_examples=8 * settings.default.max_examples)
@given(views(largest=700, side=64) | views(largest=40, side=32), strategies.seeds)
def test_the_tables_scale_as_software_does(view, seed):
    image, frame, (x, y, width, height) = view
    rng = np.random.default_rng(seed)
    pixels = (rng.integers(0, 400, frame[::-1]) - 50).clip(0, 255).astype(np.uint8)
    columns, rows, (left, top, across, down) = scaling(*view)
    ours = np.zeros(image.shape[:2], int)
    ours[top : top + down, left : left + across] = scale_lines(
        scale_lines(pixels.T, columns).T, rows
    )
    window = Image.fromarray(pixels[y : y + height, x : x + width])
    np.testing.assert_array_equal(ours, image(window)[..., 0])


@pytest.mark.parametrize("resize", RESIZE_MODES)
def test_a_simulated_frame_scales_back_to_its_query(resize):
    model = TreeModel(Preprocessing(12, 10, 3, resize), (), (Leaf(1),))
    camera = Camera((50, 40), Rect(3, 2, 31, 37))
    query = seen(model, camera, np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8))
    np.testing.assert_array_equal(seen(model, camera, Stage(model, camera, 0).frame(query)), query)


def words_for_the_engine(recogniser, frame):
    words = []

    async def bench(ctx):
        port, camera = recogniser._buffer.o, recogniser.camera
        pixels = frame.reshape(-1, frame.shape[2]).tolist()
        for n in range(len(pixels) + 130):
            ctx.set(camera.valid, n < len(pixels))
            ctx.set(camera.first, n == 0)
            ctx.set(camera.pixel, pixels[n % len(pixels)])
            _, _, moved, word = await ctx.tick().sample(port.valid & port.ready, port.payload)
            words.extend([word] * moved)

    simulator = Simulator(recogniser)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    return np.array(words, "<u4").tobytes()


@settings(max_examples=max(settings.default.max_examples // 4, 1))
@given(st.data(), views(largest=20, side=7), CHANNELS)
def test_the_engine_gets_the_pixels_that_software_would(data, view, channels):
    image, frame, (x, y, width, height) = view
    stump = Split(0, Linear(0.2, 0.2), Leaf(1), Leaf(-1))
    model = TreeModel(image, (Feature(Haar(), Rect(0, 0, 4, 4)),), (stump,))
    gallery = Dataset(np.zeros((1, *image.shape), np.uint8), np.array([0]), ("a",), ("a",))
    (pixels,) = data.draw(strategies.images((*frame[::-1], channels), 1))
    recogniser = build_recogniser(model, gallery, Camera(frame, view[2], channels), EngineOptions())
    wanted = image(Image.fromarray(pixels[y : y + height, x : x + width].squeeze())).tobytes()
    assert words_for_the_engine(recogniser, pixels) == wanted + bytes(-len(wanted) % 4)


def test_padding_does_not_hide_that_a_frame_is_blank():
    image, stump = Preprocessing(6, 6, 1, "pad"), Split(0, Linear(0.2, 0.2), Leaf(1), Leaf(-1))
    model = TreeModel(image, (Feature(Haar(), Rect(0, 0, 4, 4)),), (stump,))
    gallery = Dataset(np.zeros((1, *image.shape), np.uint8), np.array([0]), ("a",), ("a",))
    recogniser = build_recogniser(model, gallery, Camera((16, 8), None, 1), EngineOptions())
    assert not image(Image.new("L", (16, 8), 255)).any()
    assert words_for_the_engine(recogniser, np.full((8, 16, 1), 255, np.uint8)) == bytes(36)


def test_a_wish_to_enrol_counts_only_with_a_frames_first_pixel():
    stump = Split(0, Linear(0.2, 0.2), Leaf(1), Leaf(-1))
    model = TreeModel(Preprocessing(4, 4), (Feature(Haar(), Rect(0, 0, 4, 4)),), (stump,))
    gallery = Dataset(np.zeros((1, 4, 4, 1), np.uint8), np.array([0]), ("a",), ("a",))
    dut = build_recogniser(model, gallery, Camera((16, 16), None, 1, 1), EngineOptions(1))
    pixels = np.tile([250, 0], (16, 1)).repeat(8, axis=1).reshape(-1, 1).tolist()
    rows = []
    for wanted in (1, 0):
        rows += [(1, n == 0, p, wanted ^ (n > 0), 9 - (n > 0)) for n, p in enumerate(pixels)]
        rows += [(0, 1, [0], 1, 5)] * 350
    inputs = dut.camera.valid, dut.camera.first, dut.camera.pixel, dut.enrol.wanted, dut.enrol.label
    seen = trace(dut, inputs, rows, [dut.enrol.done, dut.result.valid, dut.result.label])
    assert ["enrolled" if done else n for done, named, n in seen if done | named] == ["enrolled", 9]


@needs_verilator
@pytest.mark.usefixtures("optimised")
def test_vga_frames_are_named_and_a_class_is_enrolled_from_one(model_file, digits):
    model = replace(load_model(model_file), gallery_threshold=GalleryThreshold.fixed(0.7))
    rng = np.random.default_rng(0)
    training, test = (list_images(each).load(model.preprocessing) for each in digits)
    gallery = select_prototypes(training.subset(np.flatnonzero(training.labels < 9)), 3)
    camera = Camera((640, 480), Rect(80, 0, 480, 480), 3, neighbors=5)
    nine, *others = test.images[[test.labels.argmax(), *rng.permutation(len(test))[:8]]]
    shown = [Frame(Stage(model, camera, 0).frame(each)) for each in (nine, *others)]
    frames = [shown[0], shown[0]._replace(label=9), *shown]
    program = camera_bench.build(
        make_design(model, gallery=gallery, camera=camera, engine=EngineOptions(2)).verilog(), TOP
    )
    # A frame that is cut short is forgotten. The rest follow it with no pause at all.
    cut = Frame(shown[1].pixels[:100], label=3)
    events, _ = camera_bench.run(program, [cut, *frames], Timing(), 10_000)
    assert events == list(expected(model, gallery, camera, frames))
    assert events[0].label != 9 and events[1:3] == [Event("enrolled"), events[2]._replace(label=9)]
    assert {event.known for event in events[2:]} == {False, True}


@needs_verilator
def test_a_full_gallery_names_frames_and_a_hurried_camera_loses_some():
    stump = Split(0, Linear(0.2, 0.2), Leaf(1), Leaf(-1))
    model = TreeModel(Preprocessing(4, 4), (Feature(Haar(), Rect(0, 0, 4, 4)),), (stump,))
    pixels = np.random.default_rng(0).integers(0, 256, (300, 8, 8, 1), np.uint8)
    gallery = Dataset(pixels[48:, :4, :4], np.arange(252) % 2, ("a", "b"), ("a", "b") * 126)
    given = model, gallery, Camera((8, 8))
    recogniser = build_recogniser(*given, EngineOptions(prototypes=254))
    spare = recogniser.room - len(gallery)
    program = camera_bench.build(component_verilog(recogniser, TOP), TOP)

    frames = [Frame(each, n % 5) for n, each in enumerate(pixels[: spare + 3])]
    events, _ = camera_bench.run(program, frames, Timing(0, 20_000), 40_000)
    assert events == list(expected(*given, frames, len(gallery) + spare))
    assert [event.refused for event in events] == [False] * spare + [True] * 3

    frames = list(map(Frame, pixels[:40]))
    events, _ = camera_bench.run(program, frames, Timing(0, 2_000), 40_000)
    named = [each for each in events if each.kind != "dropped"]
    due = expected(*given, frames)
    assert 1 < len(named) < len(events) == len(frames) and all(each in due for each in named)


@needs_verilator
def test_the_threshold_follows_the_gallery_and_a_blank_is_neither_known_nor_enrolled():
    stump = Split(0, Linear(0.2, 0.2), Leaf(1), Leaf(-1))
    threshold = GalleryThreshold(((0, 0.01), (3, 0.6), (4, 0.9), (9999, 1.0)))
    model = TreeModel(Preprocessing(8, 8, 3), (Feature(Haar(), Rect(0, 0, 4, 4)),), (stump,))
    model, lowest = replace(model, gallery_threshold=threshold), GalleryThreshold.fixed(0.01)
    pixels = np.random.default_rng(0).integers(0, 256, (44, 8, 8, 3), np.uint8)
    names, numbers = ("a", "b", "c", "d"), {"a": 7, "b": 1023, "c": 0, "d": 2}
    whole = Dataset(pixels[:4], np.arange(4), names, names, numbers=numbers)
    # Flat but for one value, which is at the limit or past it: first, last, and in each channel.
    flats = np.full((8, 8, 8, 3), (20, 120, 240), np.uint8)
    for n, flat in enumerate(flats):
        flat[-(n % 2), -(n % 2), n % 3] += 8 + n // 4
    queries = np.concatenate([pixels[4:], flats])
    assert is_blank(flats).tolist() == [True] * 4 + [False] * 4
    verilog = make_design(
        model, gallery=whole.subset(np.arange(2)), camera=Camera((8, 8))
    ).verilog()
    frames = []
    for count in (2, 3, 4):
        frames += [
            *map(Frame, queries),
            Frame(flats[0], 5),
            Frame(pixels[count % 4], 2 * (count - 2)),
        ]
    events, _ = camera_bench.run(camera_bench.build(verilog, TOP), frames, Timing(0, 1000), 1000)
    for count, start in zip((2, 3, 4), range(0, len(frames), len(queries) + 2), strict=True):
        *named, blank, enrolment = events[start : start + len(queries) + 2]
        wanted = classify(model.quantise(), queries, whole.subset(np.arange(count)), 3, threshold)
        labels = np.append(whole.class_numbers, NOBODY)[wanted.labels].tolist()
        assert [event.label if event.known else NOBODY for event in named] == labels
        first = classify(model.quantise(), queries, whole.subset(np.arange(count)), 3, lowest)
        assert (first.labels != wanted.labels).any() == (count > 2)
        assert [event.blank for event in named] == is_blank(queries).tolist()
        assert blank.refused and not blank.known and enrolment == Event("enrolled")


@needs_verilator
def test_the_commands_generate_and_simulate_a_camera(model_file, digits, tmp_path):
    small = ("--camera", "24x20", "--window", "3,1,19,17", "--neighbors", 4)
    (gallery := tmp_path / "gallery").mkdir()
    for folder in digits[0].iterdir():
        (gallery / f"={folder.name}").mkdir()
        for image in sorted(folder.iterdir())[: 1 + int(folder.name) % 4]:
            (gallery / f"={folder.name}" / image.name).write_bytes(image.read_bytes())
    given = model_file, digits[1], "--gallery", gallery, "--comparisons", 4000, "--stall", 0.3
    report = figures("simulate", *given, *small)
    assert report["frames"] > 150 and report["mismatches"] == 0
    made = figures("generate", model_file, "-o", tmp_path, "--gallery", gallery, *small)
    assert made["top"] == TOP
    with (tmp_path / "classes.csv").open(newline="") as names:
        assert list(csv.reader(names))[:2] == [["label", "class"], ["0", "'=0"]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--camera", "12x12"), "only scales down"),
        (("--camera", "640x480", "--window", "600,0,64,64"), "is not in a 640x480 frame"),
        (("--camera", "1920x1080"), "smaller --window"),
        (("--camera", "9000x480"), "4,096"),
        (("--camera", "640x480", "--platform", "ulx3s"), "leave out --platform"),
        (("--window", "0,0,64,64"), "give --camera"),
    ],
)
def test_a_camera_that_cannot_be_is_refused(model_file, digits, tmp_path, options, cause):
    assert cause in refusal(
        "generate", model_file, "-o", tmp_path, "--gallery", digits[0], *options
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("channels", "pixels"), [(1, 4), (3, None)])
def test_only_a_grey_model_pays_for_more_pixels_a_clock(model_file, channels, pixels):
    model = load_model(model_file)
    model = replace(model, preprocessing=replace(model.preprocessing, channels=channels))
    design = make_design(model, camera=Camera((32, 32)), engine=EngineOptions(pixels=4))
    assert design.options.pixels == pixels
