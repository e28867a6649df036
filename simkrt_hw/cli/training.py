"""The train command."""

import logging
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from simkrt_model.dataset import Dataset, Listing
from simkrt_model.errors import InputError
from simkrt_model.files import check_writable
from simkrt_model.formats import Formats
from simkrt_model.images import RESIZE_MODES, Preprocessing
from simkrt_model.kernels import KERNELS
from simkrt_model.learning.settings import ENSEMBLES, FAMILIES, PRESETS, Settings
from simkrt_model.model import Model
from simkrt_model.modelfile import save_model
from simkrt_model.tree import splits

from .common import (
    PATH,
    Size,
    data_argument,
    find_images,
    find_pairs,
    json_option,
    seed_option,
    show,
)
from .models import chosen_formats, width_options

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Input:
    """What a user asks of a model's input. What is None follows from the images."""

    size: tuple[int, int] | None
    resize: str = "stretch"
    colour: bool | None = None

    def load(self, listing: Listing, settings: Settings) -> tuple[Dataset, Preprocessing]:
        colour = self.colour
        if colour is None:
            colour = settings.uses_colour and listing.is_colour()
        width, height = self.size or listing.default_size()
        preprocessing = Preprocessing(width, height, 3 if colour else 1, self.resize)
        data = listing.load(preprocessing)
        kind = "colour" if colour else "grey"
        log.info("Training on %d images, at %dx%d in %s", len(data), width, height, kind)
        return data, preprocessing


def train_on(
    path: Path, wanted: Input, settings: Settings, formats: Formats, pairs_path: Path | None = None
) -> Model:
    from simkrt_model.learning.training import Trainer  # loads the compiler

    if pairs_path is None:
        data, preprocessing = wanted.load(find_images(path), settings)
        return Trainer(preprocessing, settings, formats).on_classes(data)
    found = find_pairs(path, pairs_path)
    data, preprocessing = wanted.load(found.listing, settings)
    trainer = Trainer(preprocessing, settings, formats)
    return trainer.on_pairs(data, found.pairs, found.groups, str(pairs_path))


def _choice(names: Any) -> click.Choice:
    return click.Choice(list(names), case_sensitive=False)


@click.command()
@data_argument
@click.option("-o", "--output", metavar="MODEL", type=PATH, required=True, help="File to write.")
@click.option(
    "--pairs", "pairs_path", metavar="FILE", type=PATH, help="Learn from these pairs alone."
)
@click.option("--method", type=_choice(["simkrt"]), default="simkrt", expose_value=False)
@click.option(
    "--preset", type=_choice(PRESETS), default="default", help="Other options override it."
)
@click.option(
    "--size", type=Size(), metavar="WxH", help="[default: the images' shape, 16 to 64 px]"
)
@click.option("--resize", type=_choice(RESIZE_MODES), default="stretch", help="For other shapes.")
@click.option(
    "--colour/--grey",
    "--color/--gray",
    "colour",
    default=None,
    help="[default: colour, if the images have it and Haar filters can use it]",
)
@click.option(
    "--features",
    metavar="LIST",
    help=f"Any of {','.join(FAMILIES)}.  [default: {','.join(map(str, Settings.features))}]",
)
@click.option("--kernel", type=_choice(KERNELS), help=f"[default: {Settings.kernel}]")
@click.option("--ensemble", type=_choice(ENSEMBLES), help=f"[default: {Settings.ensemble}]")
@click.option("--trees", type=int, help="Trees in the whole model.  [default: many small ones]")
@click.option(
    "--max-splits", type=int, help=f"Splits in the whole model.  [default: {Settings.max_splits}]"
)
@click.option(
    "--max-bytes", type=int, help=f"Descriptor bytes an image.  [default: {Settings.max_bytes}]"
)
@click.option(
    "--pair-count",
    "pairs",
    type=int,
    help=f"Pairs to draw from classes.  [default: {Settings.pairs}]",
)
@click.option(
    "--prune/--no-prune", default=None, help="On held-out pairs.  [default: only in the paper's]"
)
@click.option(
    "--anchor",
    type=float,
    help="Weight of the plain HOG distance, for classes unlike the training ones; 0 for none.  "
    "[default: by the number of classes]",
)
@width_options
@seed_option
@json_option
def train(
    data_path: Path,
    output: Path,
    pairs_path: Path | None,
    preset: str,
    size: tuple[int, int] | None,
    resize: str,
    colour: bool | None,
    as_json: bool,
    **choices: Any,
) -> None:
    """Learn how alike two images are, from DATA: a folder, CSV manifest, zip or .npz."""
    began = time.perf_counter()
    formats = chosen_formats(Formats(), choices)
    settings = Settings.of_preset(preset, **choices)
    if pairs_path and (choices["pairs"] or choices["anchor"]):
        raise InputError("--pair-count and --anchor are for classes; leave them or --pairs out")
    check_writable(output, data_path, pairs_path)
    model = train_on(data_path, Input(size, resize, colour), settings, formats, pairs_path)
    save_model(model, output)
    figures: dict[str, Any] = {
        "model": str(output),
        "trees": len(model.trees),
        "splits": len(splits(*model.trees)),
        "threshold": model.threshold,
        "groups": list(model.groups),
        "seconds": time.perf_counter() - began,
    }
    text = "Wrote {model}: trees {trees}, splits {splits}, in {seconds:.1f} s".format(**figures)
    if model.groups:
        text += f"\nIt holds a model for each of {len(model.groups)} groups too"
    show(figures, text, as_json)


COMMANDS = (train,)
