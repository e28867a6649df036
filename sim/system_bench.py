"""Runs the C driver against the Verilated co-processor and a model of the shared SDRAM."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simkrt_hw.gateware.avalon import READ_LATENCY
from simkrt_hw.gateware.registers import ADDRESS_BITS
from simkrt_hw.platforms import driver
from simkrt_hw.platforms.sdram import Sdram, cycles

from . import verilator

BENCH_FILES = ("system.cpp", "system_harness.v", "sdram.h", "avalon_monitor.h", "job.h")

# Altera's controller allows this many pending reads. The cycles that it and the interconnect add
# to the CAS latency are an assumption.
MAX_PENDING = 7
CONTROLLER_CYCLES = 3
# The chance in each cycle that the CPU fetches a cache line of 8 words: 4% of the bus.
CPU_MISSES = 0.005
# With random stalls, each read also takes up to this many cycles more, times the chance of one.
EXTRA_LATENCY = 32
NO_THRESHOLD = -(2**63)


class Answer(NamedTuple):
    """What the driver reports for one query. ``matches`` are (index, score), best first."""

    label: int
    score: int
    checksum: int
    matches: tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Session:
    """Enrol ``prototypes`` under ``labels``, then classify each of ``queries``.

    ``threshold`` is a score. ``stall`` is the chance of an extra wait state in each cycle.
    """

    prototypes: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    neighbors: int = 3
    threshold: int | None = None
    stall: float = 0.0
    seed: int = 0


@dataclass
class Outcome:
    """``failure`` is why the run ended early: a breach of the bus's rules, or a driver's error."""

    answers: list[Answer] = field(default_factory=list)
    cycles: list[int] = field(default_factory=list)
    memory: dict[str, int] = field(default_factory=dict)
    failure: str | None = None


def build(verilog: str, top: str, firmware: Mapping[str, str]) -> Path:
    sources = {
        name: text
        for name, text in firmware.items()
        if name in driver.SOURCES or name.endswith(".h")
    }
    sources |= verilator.bench_sources(BENCH_FILES) | {"core.v": verilog}
    flags = [f"-DCORE={top}", f"-DADDRESS_BITS={ADDRESS_BITS}", "-MAKEFLAGS", "OPT_FAST=-Os"]
    flags += [
        "-CFLAGS",
        f"-DADDRESS_BITS={ADDRESS_BITS}",
        "-CFLAGS",
        f"-DREAD_LATENCY={READ_LATENCY}",
    ]
    return verilator.build(sources, flags)


def run(program: Path, session: Session, chip: Sdram, clock_hz: int) -> Outcome:
    outcome = Outcome()
    for line in verilator.run(program, _job(session, chip, clock_hz), len(session.queries)):
        kind, _, rest = line.strip().partition(" ")
        if kind == "failed":
            outcome.failure = rest
        elif kind == "memory":
            names = ("reads", "row_misses", "refreshes", "cpu_reads")
            outcome.memory = dict(zip(names, map(int, rest.split()), strict=True))
        else:
            took, label, score, checksum, *best = map(int, rest.split())
            matches = tuple(zip(best[::2], best[1::2], strict=True))
            outcome.answers.append(Answer(label, score, checksum, matches))
            outcome.cycles.append(took)
    return outcome


def _job(session: Session, chip: Sdram, clock_hz: int) -> bytes:
    """``struct Job`` of system.cpp, then the labels, the prototypes and the queries."""
    times = (chip.t_rcd, chip.t_rp, chip.t_ras, chip.t_rc, chip.t_rrd, chip.t_rfc)
    threshold = NO_THRESHOLD if session.threshold is None else session.threshold
    words = [
        *(chip.banks, chip.rows, chip.columns, chip.cas_latency),
        *(cycles(time, clock_hz) for time in times),
        *(int(chip.refresh_interval * clock_hz / 1e9), CONTROLLER_CYCLES, MAX_PENDING),
        *(int(CPU_MISSES * 2**32), int(session.stall * 2**32), int(session.stall * EXTRA_LATENCY)),
        *(session.seed % 2**32, len(session.labels), len(session.queries), session.neighbors),
        *(threshold % 2**32, threshold % 2**64 >> 32),
        *session.labels.tolist(),
    ]
    images = session.prototypes.tobytes() + session.queries.tobytes()
    return np.array(words, np.uint32).tobytes() + images
