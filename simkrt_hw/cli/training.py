"""The train command."""

import logging
import time
from pathlib import Path

import click

from simkrt_model.files import check_writable
from simkrt_model.formats import Formats
from simkrt_model.images import RESIZE_MODES, Preprocessing
from simkrt_model.learning.settings import Settings
from simkrt_model.model import Model
from simkrt_model.modelfile import save_model
from simkrt_model.tree import splits

from .common import (
    PATH,
    Size,
    data_argument,
    find_images,
    json_option,
    seed_option,
    show,
)

log = logging.getLogger(__name__)


def train_on(path: Path, size: tuple[int, int] | None, resize: str, settings: Settings) -> Model:
    from simkrt_model.learning.training import train  # loads the compiler

    listing = find_images(path)
    preprocessing = Preprocessing(*(size or listing.default_size()), resize=resize)
    data = listing.load(preprocessing)
    log.info(
        "Training on %d images of %d classes, at %dx%d",
        *(len(data), len(data.classes), preprocessing.width, preprocessing.height),
    )
    return train(data, preprocessing, settings, Formats())


@click.command()
@data_argument
@click.option("-o", "--output", metavar="MODEL", type=PATH, required=True, help="File to write.")
@click.option(
    "--size", type=Size(), metavar="WxH", help="[default: the images' shape, 16 to 64 px]"
)
@click.option(
    "--resize", type=click.Choice(RESIZE_MODES), default="stretch", help="For other shapes."
)
@click.option("--max-splits", default=Settings.max_splits, help="Splits in the whole model.")
@click.option("--trees", type=int, help="Trees in the whole model.  [default: many small ones]")
@click.option("--features", type=click.Choice(["hog"]), default="hog", expose_value=False)
@click.option("--kernel", type=click.Choice(["linear"]), default="linear", expose_value=False)
@seed_option
@json_option
def train(
    data_path: Path,
    output: Path,
    size: tuple[int, int] | None,
    resize: str,
    max_splits: int,
    trees: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Learn how alike two images are, from DATA: a folder with a subfolder for each class."""
    began = time.perf_counter()
    settings = Settings(max_splits=max_splits, trees=trees, seed=seed)
    check_writable(output)
    model = train_on(data_path, size, resize, settings)
    save_model(model, output)
    figures = {
        "model": str(output),
        "trees": len(model.trees),
        "splits": len(splits(*model.trees)),
        "seconds": time.perf_counter() - began,
    }
    text = "Wrote {model}: trees {trees}, splits {splits}, in {seconds:.1f} s"
    show(figures, text.format(**figures), as_json)


COMMANDS = (train,)
