"""The most that the simulated SDRAM can deliver, measured with no engine."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from simkrt_platforms.boards.sdram import Sdram
from simkrt_sim import system_bench, verilator

WORDS = 1_000_000


def cycles_a_word(chip: Sdram, clock_hz: int) -> float:
    """With its refreshes, its changes of row and the processor's share."""
    job = np.array(system_bench.shared_memory(chip, clock_hz, stall=0), np.uint32).tobytes()
    with TemporaryDirectory() as folder:
        for name, text in verilator.bench_sources(["job.h", "sdram.h"]).items():
            Path(folder, name).write_text(text, "utf-8")
        source, program = Path(__file__).with_suffix(".cpp"), Path(folder, "reader")
        subprocess.check_call(["g++", f"-I{folder}", f"-DWORDS={WORDS}", source, "-o", program])
        return int(subprocess.check_output([program], input=job)) / WORDS
