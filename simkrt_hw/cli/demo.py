"""The demo command."""

import logging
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
from ..simulation import Options
from .common import PATH, json_option, load_data, show
from .simulation import describe, exit_on_mismatch
from .training import Input, train_on

log = logging.getLogger(__name__)

DEMO = Settings(max_splits=10)
DEMO_SIZE = (32, 32)
DEMO_AMARANTH_SECONDS = 10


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
        f"{describe(report)}\n"
        f"Model       {output / 'model.json'}\n"
        f"Verilog     {files[0]}"
    )
    show(
        asdict(comparison) | asdict(report) | {"top": generator.TOP, "files": files}, text, as_json
    )
    exit_on_mismatch(report)


COMMANDS = (demo,)
