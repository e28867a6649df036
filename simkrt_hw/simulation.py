"""Running the gateware against the integer model."""

import logging
import math
import tempfile
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from simkrt_model import limits
from simkrt_model.dataset import Dataset
from simkrt_model.errors import ToolError, check_range
from simkrt_model.files import write_whole
from simkrt_model.model import Model
from simkrt_model.tree import leaves, splits

from .gateware.nodes import answer_shape
from .generator import TOP, build_network, emit_verilog
from .sim import amaranth_bench, verilator, verilator_bench
from .sim.bench import Stimulus, Trace
from .stimulus import covering_pairs, gallery_pairs, leaves_reached

log = logging.getLogger(__name__)

SIMULATORS = ("verilator", "amaranth")
DEFAULT_COMPARISONS = 1000
# Leaves room in a minute for loading the images and for the last comparison.
AMARANTH_SECONDS = 30.0
QUICK_SPLITS = 100
WAVEFORM_COMPARISONS = {"verilator": 2, "amaranth": 1}


@dataclass(frozen=True)
class Options:
    """Amaranth's simulator stops after ``seconds``, unless asked for by name and with a count."""

    comparisons: int | None = None
    simulator: str | None = None
    stall: float = 0.0
    seed: int = 0
    waveform: Path | None = None
    seconds: float = AMARANTH_SECONDS
    verilog: str | None = None  # the model's Verilog, if the caller has made it already

    def __post_init__(self) -> None:
        check_range("stall", self.stall, 0, 0.95)
        check_range("seed", self.seed, 0, 2**63)
        if self.comparisons is not None:
            check_range("comparisons", self.comparisons, 1, limits.MAX_COMPARISONS)


@dataclass(frozen=True)
class Mismatch:
    """``got`` is None if the gateware never answered, and ``expected`` if it answered too often."""

    index: int
    query: str
    prototype: str
    expected: int | None
    got: int | None


@dataclass(frozen=True)
class Report:
    simulator: str
    comparisons: int
    same_pairs: int
    mismatches: int
    first_mismatch: Mismatch | None
    leaves: int
    leaves_reached: int
    pixels: int
    cycles: int
    cycles_per_comparison: float
    latency_cycles: int
    arch: str = "network"

    @property
    def passed(self) -> bool:
        return self.comparisons > 0 and self.mismatches == 0

    @property
    def complaint(self) -> str:
        wrong = self.first_mismatch
        if wrong is None:
            return "no comparison was made"
        got, expected = ("nothing" if s is None else s for s in (wrong.got, wrong.expected))
        return (
            f"mismatch in comparison {wrong.index}, {wrong.query} against {wrong.prototype}: "
            f"the gateware gave {got}, the integer model {expected}"
        )


def simulate(model: Model, data: Dataset, gallery: Dataset | None, options: Options) -> Report:
    integer = model.quantise()
    images = data.images if gallery is None else np.concatenate([data.images, gallery.images])
    names = data.names + (() if gallery is None else gallery.names)
    vectors = integer.describe(images)
    if gallery is None:
        count = options.comparisons or DEFAULT_COMPARISONS
        pairs = covering_pairs(integer, vectors, data, count, options.seed)
    else:
        asked = options.comparisons or len(data) * len(gallery)
        check_range("comparisons (queries times prototypes)", asked, 1, limits.MAX_COMPARISONS)
        pairs = gallery_pairs(data, gallery, options.comparisons)

    stimulus = Stimulus(images, pairs.a, pairs.b, options.stall, options.stall, options.seed)
    simulator, trace = _run_on_best(model, stimulus, options)
    pairs = pairs[: trace.sent]
    expected = integer.scores(vectors, pairs.a, vectors, pairs.b).tolist()
    wrong = []
    for n, (want, got) in enumerate(zip_longest(expected, trace.scores)):
        if want != got:
            at = min(n, len(pairs) - 1)
            wrong.append(Mismatch(at, names[pairs.a[at]], names[pairs.b[at]], want, got))
    if options.waveform:
        index, again = wrong[0].index if wrong else 0, replace(options, simulator=simulator)
        write_whole(options.waveform, _waveform(model, stimulus, index, again))

    first, last = (trace.cycles[0], trace.cycles[-1]) if trace.cycles else (0, 0)
    return Report(
        simulator=simulator,
        comparisons=len(pairs),
        same_pairs=int(pairs.same.sum()),
        mismatches=len(wrong),
        first_mismatch=wrong[0] if wrong else None,
        leaves=len(leaves(*model.trees)),
        leaves_reached=leaves_reached(integer, vectors, pairs),
        pixels=model.preprocessing.pixels,
        cycles=last,
        cycles_per_comparison=(last - first) / (len(pairs) - 1) if len(pairs) > 1 else last,
        latency_cycles=first,
    )


def _run_on_best(model: Model, stimulus: Stimulus, options: Options) -> tuple[str, Trace]:
    if options.simulator != "amaranth":
        try:
            return "verilator", _run_verilator(model, stimulus, options)
        except ToolError as error:
            if options.simulator:
                raise
            log.warning("%s; using Amaranth's slower simulator, for fewer comparisons", error)
    seconds = math.inf if options.simulator and options.comparisons else options.seconds
    log.info("Running Amaranth's simulator")
    return "amaranth", amaranth_bench.run(build_network(model), stimulus, seconds)


def _run_verilator(model: Model, stimulus: Stimulus, options: Options) -> Trace:
    verilator.version()  # fails at once if it is missing, before any Verilog is made
    large = len(splits(*model.trees)) > QUICK_SPLITS
    log.info("Building the Verilog with Verilator%s", ", which takes minutes" if large else "")
    verilog = options.verilog or emit_verilog(model)
    score_bits = answer_shape(model.formats, len(model.trees)).width
    program = verilator_bench.build(verilog, TOP, score_bits, waveform=bool(stimulus.waveform))
    return verilator_bench.run(program, stimulus)


def _waveform(model: Model, stimulus: Stimulus, index: int, options: Options) -> bytes:
    """Replay pair ``index`` after the one before it: a whole run would fill gigabytes."""
    count = WAVEFORM_COMPARISONS[str(options.simulator)]
    start = max(0, index + 1 - count)
    shown = slice(start, start + count)
    log.info("Replaying for the waveform")
    with tempfile.TemporaryDirectory(prefix="simkrt") as scratch:
        draft = Path(scratch, "draft.vcd")
        short = replace(stimulus, a=stimulus.a[shown], b=stimulus.b[shown], waveform=draft)
        _run_on_best(model, short, options)
        return draft.read_bytes()
