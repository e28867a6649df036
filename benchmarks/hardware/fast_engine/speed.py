"""The engine's cycles with a wide stream, galleries in SDRAM, and the early exit."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from benchmarks.accuracy.learned import trained_by_command
from benchmarks.common import data
from benchmarks.common.scoring import FIXED_TREES, trained
from benchmarks.common.tables import Table
from benchmarks.hardware.engine import Bench, sign_model
from simkrt_gateware.core.registers import QUEUE
from simkrt_hw import Design, make_design
from simkrt_hw.packing.options import EngineOptions
from simkrt_hw.verify.simulation import SimulationOptions
from simkrt_model.api.models import load_for
from simkrt_model.data.dataset import Dataset
from simkrt_model.gallery.prototypes import select_prototypes
from simkrt_model.methods.trees.model import TreeModel
from simkrt_sim.system_bench import Session

from . import ideal_reader

NEEDS = {data.SIGNS_TRAIN, data.SIGNS_TEST}
WIDE = EngineOptions(lanes=17, pixels=4)
MAX_STREAM_CYCLES = 1_800
# Half of what one pass over these prototypes took before queries could share it.
SIGN_GALLERY, MAX_SIGN_CYCLES = 1_000, 467_812 // 2
LEARNED_GALLERY, MAX_OVER_BUS = 10_000, 1.15
LEARNED = "--features", "learned"
STUMPS = replace(FIXED_TREES, trees=1_000, max_splits=1_000)
EXIT_GALLERY, EXIT_QUERIES, NEIGHBORS = 252, 20, 3


def run(root: Path) -> Iterator[Table]:
    training, test = (data.folder(root, part) for part in (data.SIGNS_TRAIN, data.SIGNS_TEST))
    signs = sign_model(root)
    yield streamed(signs, training, test)
    learned = trained_by_command(Table("", []), "signs-learned", root / data.SIGNS_TRAIN, *LEARNED)
    yield in_sdram(signs, cast(TreeModel, learned), root)
    yield early_exit(
        {"512 splits": signs, "1,000 stumps": trained(training, STUMPS)}, training, test
    )


def wide_design(model: TreeModel, gallery: Dataset | None = None) -> Design:
    return make_design(model, platform="ulx3s", bus="axi", engine=WIDE, gallery=gallery)


def streamed(model: TreeModel, training: Dataset, test: Dataset) -> Table:
    table = Table(
        "Colour signs on a 128-bit AXI stream, against 51 prototypes",
        ["queries", "mismatches", "cycles a query", "estimated", "target", ""],
    )
    design = wide_design(model, gallery := select_prototypes(training, 3))
    found = design.simulate(test, SimulationOptions()).figures()
    cycles, guess = found["cycles_per_query"], design.estimate(len(gallery)).cycles_per_query
    met = cycles <= MAX_STREAM_CYCLES and not found["mismatches"]
    verdict = table.require(met, f"{cycles:,.0f} cycles, {found['mismatches']} mismatches")
    cells = f"{cycles:,.0f}", f"{guess:,}", f"{MAX_STREAM_CYCLES:,}", verdict
    table.add(found["queries"], found["mismatches"], *cells)
    return table


def in_sdram(fixed: TreeModel, learned: TreeModel, root: Path) -> Table:
    """The limit is the words of all descriptions, which a 32-bit bus would bring one a clock."""
    table = Table(
        "Galleries in SDRAM",
        ["case", "mismatches", "cycles a query", "estimated", "alone", "the limit", "target", ""],
    )
    session = _session(fixed, root, SIGN_GALLERY)
    _spilled(table, "fixed", Bench(fixed), session, MAX_SIGN_CYCLES)
    bench = Bench(learned, EngineOptions(lanes=2 * QUEUE))
    # The driver keeps every prototype's pixels too, which takes a larger chip of the same timing.
    bench.sdram = replace(bench.sdram, rows=8 * bench.sdram.rows)
    most = round(MAX_OVER_BUS * LEARNED_GALLERY * bench.design.packed.words)
    alone = _spilled(table, "learned", bench, _session(learned, root, LEARNED_GALLERY), most)
    best = ideal_reader.cycles_a_word(bench.sdram, bench.design.target.clock_hz)
    table.notes.append(
        f"The SDRAM gives an ideal reader a word in {1 / best:.1%} of cycles. Alone, a learned "
        f"query takes {alone / best - 1:.1%} longer than that reader."
    )
    return table


def _session(model: TreeModel, root: Path, count: int) -> Session:
    """There are too few training signs, so shifted copies make up the number."""
    training, test = (load_for(model, root / part) for part in (data.SIGNS_TRAIN, data.SIGNS_TEST))
    shifts = range(-(-count // len(training)))
    images = np.concatenate([np.roll(training.images, divmod(n, 4), (1, 2)) for n in shifts])
    return Session(
        images[:count], np.resize(training.labels, count), _spread(test, 2 * QUEUE).images
    )


def _spilled(table: Table, name: str, bench: Bench, session: Session, most: int) -> float:
    """Adds a row, and returns the cycles for each word when a query comes alone."""
    count, words = len(session.labels), bench.design.packed.describe(session.prototypes)
    session = replace(session, descriptions=words.tobytes())
    queued, alone, wrong = bench.measure_twice(bench.model, session, queries=session.queries[:1])
    case = f"{count:,} prototypes, {name}, {bench.capacity.lanes} lanes"
    met = queued <= most and not wrong and bench.design.fits()
    verdict = table.require(met, f"{case}: {queued:,.0f} cycles, {wrong} mismatches")
    figures = queued, bench.design.query_cycles(count), alone, words.size, most
    table.add(case, wrong, *(f"{figure:,.0f}" for figure in figures), verdict)
    return alone / words.size


def _spread(images: Dataset, count: int) -> Dataset:
    return images.subset(np.linspace(0, len(images) - 1, count).astype(int))


def early_exit(models: dict[str, TreeModel], training: Dataset, test: Dataset) -> Table:
    table = Table(
        f"The early exit, with {EXIT_GALLERY} prototypes on chip and {EXIT_QUERIES} signs",
        ["model", "mismatches", "cycles a query, scoring all", f"keeping {NEIGHBORS}", "saved"],
    )
    gallery, queries = _spread(training, EXIT_GALLERY), _spread(test, EXIT_QUERIES).images
    # The usual engine holds each of them.
    bench = Bench(
        next(iter(models.values())), EngineOptions(prototypes=EXIT_GALLERY, early_exit=True)
    )
    for name, model in models.items():
        session = Session(gallery.images, gallery.labels, queries)
        whole, cut, wrong = bench.measure_twice(model, session, keep=NEIGHBORS)
        table.require(wrong == 0, f"{name}: {wrong} mismatches")
        table.add(name, wrong, f"{whole:,.0f}", f"{cut:,.0f}", f"{1 - cut / whole:.0%}")
    return table
