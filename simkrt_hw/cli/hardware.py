"""Commands that make and run gateware: generate, simulate and demo."""

import logging
import sys
from dataclasses import asdict
from pathlib import Path

import click

from simkrt_model import precision
from simkrt_model.evaluation import Protocol
from simkrt_model.formats import Formats
from simkrt_model.learning.settings import Settings
from simkrt_model.modelfile import save_model

from .. import generator, simulation
from ..demo import write_digits
from ..simulation import Options, Report
from .common import (
    PATH,
    data_argument,
    gallery_option,
    json_option,
    load_data,
    load_gallery,
    model_argument,
    seed_option,
    show,
)
from .models import group_option, open_model
from .training import Input, train_on

log = logging.getLogger(__name__)

MISMATCH = 1
DEMO = Settings(max_splits=10)
DEMO_SIZE = (32, 32)
DEMO_AMARANTH_SECONDS = 10

arch_option = click.option(
    "--arch",
    type=click.Choice(["auto", "network"]),
    default="auto",
    expose_value=False,
    help="The architecture.",
)


@click.command()
@model_argument
@click.option("-o", "--output", metavar="DIR", type=PATH, required=True, help="Folder to write.")
@click.option(
    "--data",
    "data_path",
    metavar="DATA",
    type=PATH,
    help="Images for the testbench.  [default: synthetic ones]",
)
@arch_option
@group_option
@seed_option
@json_option
def generate(
    model_path: Path,
    output: Path,
    data_path: Path | None,
    group: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Write MODEL's gateware as Verilog, with a testbench and a page on its ports."""
    model = open_model(model_path, group)
    data = None if data_path is None else load_data(data_path, model)
    log.info("Generating Verilog")
    files = [str(path) for path in generator.generate(model, output, data, seed)]
    text = "\n".join([f"Top module {generator.TOP}", *(f"Wrote {file}" for file in files)])
    show({"top": generator.TOP, "files": files}, text, as_json)


@click.command()
@model_argument
@data_argument
@gallery_option("Compare each image of DATA with each of these.")
@click.option("--comparisons", type=int, help="[default: 1000, or what Amaranth has time for]")
@click.option(
    "--simulator", type=click.Choice(simulation.SIMULATORS), help="[default: Verilator if it works]"
)
@click.option("--stall", default=0.0, help="Chance that each port pauses in a cycle.")
@click.option(
    "--waveform", "--vcd", type=PATH, help="Write a VCD of the first mismatch, or of the start."
)
@arch_option
@group_option
@seed_option
@json_option
def simulate(
    model_path: Path,
    data_path: Path,
    gallery_path: Path | None,
    comparisons: int | None,
    simulator: str | None,
    stall: float,
    waveform: Path | None,
    group: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Check the gateware against the integer model, bit for bit, on pairs from DATA."""
    options = Options(comparisons, simulator, stall, seed, waveform)
    model = open_model(model_path, group)
    data, gallery = load_data(data_path, model), load_gallery(gallery_path, model)
    report = simulation.simulate(model, data, gallery, options)
    text = _describe(report) + (f"\nWaveform    {waveform}" if waveform else "")
    show(asdict(report), text, as_json)
    _exit_on_mismatch(report)


@click.command()
@click.option(
    "-o", "--output", metavar="DIR", type=PATH, default="simkrt-demo", help="Folder to write."
)
@json_option
def demo(output: Path, as_json: bool) -> None:
    """Go the whole way on handwritten digits: train, compare, generate and simulate."""
    training, test = write_digits(output / "digits")
    model = train_on(training, Input(DEMO_SIZE), DEMO, Formats())
    save_model(model, output / "model.json")
    data = load_data(test, model)
    comparison = precision.compare(model, data, load_data(training, model), Protocol(None))
    log.info("Generating Verilog")
    files = [str(path) for path in generator.generate(model, output, data)]
    options = Options(seconds=DEMO_AMARANTH_SECONDS, verilog=Path(files[0]).read_text("utf-8"))
    report = simulation.simulate(model, data, None, options)
    text = (
        f"Accuracy    {comparison.accuracy_float:.1%} in float, {comparison.accuracy_fixed:.1%} "
        f"in fixed point, on {len(data)} held-out digits\n"
        f"{_describe(report)}\n"
        f"Model       {output / 'model.json'}\n"
        f"Verilog     {files[0]}"
    )
    show(
        asdict(comparison) | asdict(report) | {"top": generator.TOP, "files": files}, text, as_json
    )
    _exit_on_mismatch(report)


def _describe(report: Report) -> str:
    return (
        f"Simulator   {report.simulator}\n"
        f"Mismatches  {report.mismatches} in {report.comparisons} comparisons "
        f"({report.same_pairs} of one class), "
        f"which reached {report.leaves_reached} of {report.leaves} leaves\n"
        f"Cycles      {report.cycles_per_comparison:.1f} per comparison of {report.pixels} pixels; "
        f"first score after {report.latency_cycles}"
    )


def _exit_on_mismatch(report: Report) -> None:
    if report.passed:
        return
    if wrong := report.first_mismatch:
        got, expected = (
            "nothing" if score is None else score for score in (wrong.got, wrong.expected)
        )
        click.echo(
            f"error: mismatch in comparison {wrong.index}, "
            f"{wrong.query} against {wrong.prototype}: "
            f"the gateware gave {got}, the integer model {expected}",
            err=True,
        )
    sys.exit(MISMATCH)


COMMANDS = (generate, simulate, demo)
