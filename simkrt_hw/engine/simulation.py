"""Running an engine that is on no board against the integer model."""

import logging
import math
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from simkrt_model.dataset import Dataset
from simkrt_model.errors import ToolError
from simkrt_model.files import write_whole
from simkrt_model.methods import AnyModel

from .. import system_simulation
from ..gateware.engine.core import Capacity, Engine
from ..gateware.engine.store import Task, gallery_rows
from ..platforms.stratix2 import STRATIX2
from ..sim import engine_bench
from ..sim.system_bench import Outcome, Session
from ..simulation import Options
from ..system_simulation import SystemReport
from .methods import pack

log = logging.getLogger(__name__)

# A job may take this many times its due, for each cycle in which a port is free to move.
PATIENCE = 4


def simulate(
    model: AnyModel,
    images: tuple[Dataset, Dataset],
    options: Options,
    neighbors: int,
    capacity: Capacity,
) -> SystemReport:
    """In Verilator, with the driver and the home board's memory; else alone, in Amaranth."""
    if options.simulator != "amaranth" and not options.waveform:
        try:
            return system_simulation.simulate(
                model, STRATIX2, images, options, neighbors, None, capacity
            )
        except ToolError as error:
            if options.simulator:
                raise
            log.warning("%s; using Amaranth's slower simulator, for fewer comparisons", error)
    return _in_amaranth(model, images, options, neighbors, capacity)


def _in_amaranth(
    model: AnyModel,
    images: tuple[Dataset, Dataset],
    options: Options,
    neighbors: int,
    capacity: Capacity,
) -> SystemReport:
    """The model and the gallery are there from the start: loading them would take minutes."""
    (queries, gallery), packed = images, pack(model.quantise())
    gallery = gallery.subset(np.arange(min(len(gallery), capacity.room(packed.words))))
    session = system_simulation.session_of(model, (queries, gallery), options, neighbors, None)
    rows = gallery_rows(packed.describe(gallery.images), capacity.lanes)
    work = packed.work
    due = work.scan[1] + work.describe + len(gallery) * (work.measure + work.score + capacity.lanes)
    log.info("Running Amaranth's simulator")
    results = _run(Engine(capacity, packed.contents, rows), session, options, due)

    whole = [result for result in results if len(result.scores) == len(gallery)]
    answers = [system_simulation.answer_to(np.array(result.scores), session) for result in whole]
    outcome = Outcome(answers, np.diff([0, *(result.cycle for result in whole)]).tolist())
    done = np.arange(max(len(results), 1))
    session, images = (
        replace(session, queries=queries.images[done]),
        (queries.subset(done), gallery),
    )
    report = system_simulation.judge(model, images, session, outcome, STRATIX2.clock_hz, capacity)
    return replace(report, simulator="amaranth")


def _run(engine: Engine, session: Session, options: Options, due: int) -> list[engine_bench.Result]:
    """A waveform is of the first query alone."""
    queries = session.queries[: 1 if options.waveform else None]
    with tempfile.TemporaryDirectory(prefix="simkrt") as scratch:
        draft = Path(scratch, "draft.vcd")
        results = engine_bench.run(
            engine,
            [engine_bench.Job(Task.SEARCH, query, len(session.labels)) for query in queries],
            patience=round(PATIENCE * due / (1 - options.stall)),
            stall=options.stall,
            seed=options.seed,
            seconds=math.inf if options.simulator and options.comparisons else options.seconds,
            waveform=options.waveform and draft,
        )
        if options.waveform:
            write_whole(options.waveform, draft.read_bytes())
    return results
