"""Runs the emitted Verilog itself, compiled by Verilator."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import platformdirs

from simkrt_model.errors import ToolError
from simkrt_model.progress import track

from .bench import EPILOGUE_CYCLES, PATIENCE_CYCLES, Stimulus, Trace

PROGRAM = "bench.exe" if os.name == "nt" else "bench"
BENCH_FILES = ("bench.cpp", "harness.v")
FLAGS = (
    *("--cc", "--exe", "--build", "-j", "0", "-O3", "-Wno-fatal"),
    *("--top-module", "harness", "--prefix", "Vcore", "-o", PROGRAM),
    # The C++ compiler takes most of the time. Few files and short functions keep it quick.
    *("--output-split", "40000", "--output-split-cfuncs", "1000"),
    *("-MAKEFLAGS", "VM_PARALLEL_BUILDS=0", "-MAKEFLAGS", "OPT_GLOBAL=-O0"),
)


def version() -> str:
    return _call(["verilator", "--version"])


def build(verilog: str, top: str, score_bits: int, *, waveform: bool = False) -> Path:
    """The compiled bench for this design. It is cached, so an unchanged design is built once."""
    command = ["verilator", *FLAGS, f"-DCORE={top}", f"-DSCORE_BITS={score_bits}"]
    # A waveform is a few comparisons long, so optimising would take longer than it saves.
    command += (
        ["--trace", "-MAKEFLAGS", "OPT_FAST=-O0"] if waveform else ["-MAKEFLAGS", "OPT_FAST=-O1"]
    )
    sources = {name: (files(__package__) / name).read_text("utf-8") for name in BENCH_FILES}
    sources["core.v"] = verilog
    key = repr((version(), command, sources))
    program = _cache() / hashlib.sha256(key.encode()).hexdigest()[:24] / PROGRAM
    if not program.exists():
        # Not in the cache folder: make cannot work in a path with spaces, as home folders have.
        with tempfile.TemporaryDirectory(prefix="simkrt") as scratch:
            for name, text in sources.items():
                Path(scratch, name).write_text(text, "utf-8")
            _call([*command, *sources], scratch)
            _store(Path(scratch, "obj_dir", PROGRAM), program)
    return program


def run(program: Path, stimulus: Stimulus) -> Trace:
    scores, cycles = [], []
    with tempfile.TemporaryDirectory(prefix="simkrt") as scratch:
        job = Path(scratch, "job")
        job.write_bytes(_job(stimulus))
        with (
            job.open("rb") as stdin,
            subprocess.Popen([program], stdin=stdin, stdout=subprocess.PIPE, cwd=scratch) as bench,
        ):
            for line in track(bench.stdout, "simulating", len(stimulus)):
                score, cycle = map(int, line.split())
                scores.append(score)
                cycles.append(cycle)
        if bench.returncode != 0:
            raise ToolError(f"{program}: the Verilator bench failed with status {bench.returncode}")
        if stimulus.waveform:
            shutil.move(Path(scratch, "waveform.vcd"), stimulus.waveform)
    return Trace(scores, cycles, len(stimulus))


def _job(stimulus: Stimulus) -> bytes:
    """``struct Job`` of bench.cpp, then the images, then the pairs."""
    words = stimulus.pixel_words()
    stalls = [int(chance * 2**32) for chance in (stimulus.input_stall, stimulus.output_stall)]
    seed = stimulus.seed % 2**32
    header = [*words.shape, len(stimulus), *stalls, seed, PATIENCE_CYCLES, EPILOGUE_CYCLES]
    parts = (header, words, np.column_stack([stimulus.a, stimulus.b]))
    return b"".join(np.asarray(part).astype(np.uint32).tobytes() for part in parts)


def _cache() -> Path:
    return Path(os.environ.get("SIMKRT_CACHE") or platformdirs.user_cache_dir("simkrt")).absolute()


def _store(built: Path, program: Path) -> None:
    """In one step, because another run may be looking for the same design."""
    try:
        program.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(built, program.with_name(f"{os.getpid()}.part"))).replace(program)
    except OSError as error:
        raise ToolError(
            f"{program.parent}: {error.strerror}; set SIMKRT_CACHE to a writable folder"
        ) from error


def _call(command: list[str], folder: str | None = None) -> str:
    tool = shutil.which(command[0])
    if tool is None:
        raise ToolError("Verilator is not installed (it needs a C++ compiler and make too)")
    try:
        done = subprocess.run(
            [tool, *command[1:]], cwd=folder, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise ToolError(f"Verilator cannot run: {error.strerror}") from error
    if done.returncode != 0:
        errors = (line for line in done.stderr.splitlines() if "error" in line.lower())
        cause = next(errors, f"status {done.returncode}")
        raise ToolError(f"Verilator, or its C++ compiler, failed: {cause}")
    return done.stdout
