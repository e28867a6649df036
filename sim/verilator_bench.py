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
FLAGS = ("--cc", "--exe", "--build", "-j", "0", "-O3", "--prefix", "Vcore", "-o", PROGRAM)


def version() -> str:
    return _call(["verilator", "--version"])


def build(verilog: str, top: str, *, waveform: bool = False) -> Path:
    """The compiled bench for this design. It is cached, so an unchanged design is built once."""
    command = ["verilator", *FLAGS, "--top-module", top, *(["--trace"] if waveform else [])]
    sources = {
        "core.v": verilog,
        "bench.cpp": (files(__package__) / "bench.cpp").read_text("utf-8"),
    }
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


def run(program: Path, stimulus: Stimulus, score_bits: int) -> Trace:
    scores, cycles = [], []
    sign = 1 << score_bits - 1
    with tempfile.TemporaryDirectory(prefix="simkrt") as scratch:
        job = Path(scratch, "job")
        job.write_bytes(_job(stimulus))
        with (
            job.open("rb") as stdin,
            subprocess.Popen([program], stdin=stdin, stdout=subprocess.PIPE, cwd=scratch) as bench,
        ):
            for line in track(bench.stdout, "simulating", len(stimulus)):
                word, cycle = map(int, line.split())
                scores.append((word ^ sign) - sign)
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
        cause = done.stderr.strip().partition("\n")[0] or f"status {done.returncode}"
        raise ToolError(f"Verilator, or its C++ compiler, failed: {cause}")
    return done.stdout
