import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from simkrt_hw import build_network
from simkrt_hw.generator import TOP, emit_verilog
from simkrt_hw.sim import amaranth_bench, verilator_bench
from simkrt_hw.sim.bench import Stimulus
from simkrt_model.descriptors.base import Feature
from simkrt_model.descriptors.hog import Hog
from simkrt_model.images import Preprocessing
from simkrt_model.kernels import Linear
from simkrt_model.limits import MAX_DEPTH, MAX_SIDE
from simkrt_model.model import Model
from simkrt_model.pixels import Rect
from simkrt_model.tree import Leaf, Split
from tests import strategies as some
from tests.helpers import needs_verilator

few = settings(max_examples=max(3, settings.default.max_examples // 8))


def stumps(size, features):
    trees = [
        Split(n, Linear(0.75, 0.75), Leaf(1.0), Leaf(-1 + n / 10)) for n in range(len(features))
    ]
    return Model(size, tuple(features), tuple(trees))


def expected(model, stimulus):
    return model.quantise().score_images(stimulus.images[stimulus.a], stimulus.images[stimulus.b])


def check_drawn_stimulus(model, data):
    images = data.draw(some.images(model.preprocessing.shape, 5))
    stalls = data.draw(some.stalls), data.draw(st.sampled_from([0.0, 0.5, 0.99]))
    a, b = np.array([0, 1, 2, 3, 4, 0]), np.array([1, 2, 3, 4, 0, 0])
    stimulus = Stimulus(images, a, b, *stalls, data.draw(some.seeds))
    trace = amaranth_bench.run(build_network(model), stimulus)
    assert trace.scores == expected(model, stimulus).tolist()


@given(some.models(), st.data())
def test_any_network_equals_the_integer_model(model, data):
    check_drawn_stimulus(model, data)


@few
@given(some.models(splits=(0, 0), count=(1, 1)), st.data())
def test_a_single_leaf(model, data):
    check_drawn_stimulus(model, data)


@few
@given(some.models(splits=(20, MAX_DEPTH), count=(1, 1), chain=True), st.data())
def test_a_long_chain(model, data):
    check_drawn_stimulus(model, data)


def test_a_blocked_output_backs_up_to_the_pixels_and_loses_nothing():
    size = Preprocessing(6, 6)
    model = stumps(size, [Feature(Hog(), Rect(0, 0, 4, 4)), Feature(Hog(), Rect(1, 2, 5, 4))])
    images = np.random.default_rng(0).integers(0, 256, (25, *size.shape), np.uint8)
    stimulus = Stimulus(images, np.arange(24), np.arange(24) + 1, output_stall=0.995)
    trace = amaranth_bench.run(build_network(model), stimulus)
    assert trace.scores == expected(model, stimulus).tolist()


def test_one_pixel_pair_a_clock_with_shared_comparators():
    size = Preprocessing(16, 16)
    rects = [Rect(x, y, 8, 8) for x in (0, 4, 8) for y in (0, 8)] + [Rect(0, 0, 16, 16)]
    model = stumps(size, [Feature(Hog(), rect) for rect in rects])
    images = np.random.default_rng(0).integers(0, 256, (6, *size.shape), np.uint8)
    stimulus = Stimulus(images, np.arange(5), np.arange(5) + 1)
    trace = amaranth_bench.run(build_network(model), stimulus)
    assert trace.scores == expected(model, stimulus).tolist()
    assert set(np.diff(trace.cycles)) == {size.pixels}


@needs_verilator
def test_nothing_overflows_on_the_worst_images_at_the_largest_size():
    size = Preprocessing(MAX_SIDE, MAX_SIDE, 3)
    model = stumps(size, [Feature(Hog(), Rect(0, 0, MAX_SIDE, MAX_SIDE))])
    images = some.extreme_images(size.shape)
    stimulus = Stimulus(images, np.arange(len(images)), np.roll(np.arange(len(images)), -1))
    program = verilator_bench.build(emit_verilog(model), TOP, len(build_network(model).o.payload))
    scores = verilator_bench.run(program, stimulus).scores
    assert scores == expected(model, stimulus).tolist()
    assert len(set(scores)) > 2
