"""Commands that use a model in software: evaluate and classify."""

import logging
from collections.abc import Callable
from pathlib import Path

import click

from simkrt_model import evaluation
from simkrt_model.dataset import Dataset, load_images
from simkrt_model.errors import InputError
from simkrt_model.evaluation import Protocol
from simkrt_model.images import ImageFile
from simkrt_model.model import Model
from simkrt_model.modelfile import load_model

from .common import (
    data_argument,
    gallery_option,
    json_option,
    load_data,
    load_gallery,
    model_argument,
    neighbors_option,
    seed_option,
    show,
)

log = logging.getLogger(__name__)


def evaluation_options(command: Callable) -> Callable:
    options = (
        model_argument,
        data_argument,
        gallery_option("Take prototypes from here, not from DATA."),
        click.option(
            "--prototypes",
            metavar="N|all",
            help="Drawn from each class.  [default: 3, or all of a gallery]",
        ),
        neighbors_option,
        seed_option,
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def read_protocol(
    prototypes: str | None, gallery_path: Path | None, neighbors: int, seed: int
) -> Protocol:
    prototypes = prototypes or ("all" if gallery_path else str(Protocol.prototypes))
    if prototypes.lower() == "all":
        return Protocol(None, neighbors, seed)
    if not prototypes.isdecimal():
        raise InputError(f"prototypes must be a number or 'all', not {prototypes!r}")
    return Protocol(int(prototypes), neighbors, seed)


def warn_if_flattering(model: Model, data: Dataset, gallery: Dataset | None) -> None:
    digests = data.digests()
    known = {
        "were used in training": model.trained_on,
        "are also in the gallery": frozenset(gallery.digests() if gallery else ()),
    }
    for why, seen in known.items():
        if count := sum(digest in seen for digest in digests):
            log.warning(
                "%s: %d of %d images %s, so accuracy is flattered",
                data.source,
                count,
                len(data),
                why,
            )


@click.command()
@evaluation_options
def evaluate(
    model_path: Path,
    data_path: Path,
    gallery_path: Path | None,
    prototypes: str | None,
    neighbors: int,
    seed: int,
    as_json: bool,
) -> None:
    """Measure k-NN accuracy on DATA with the integer model, as the hardware would score it."""
    protocol = read_protocol(prototypes, gallery_path, neighbors, seed)
    model = load_model(model_path)
    data, gallery = load_data(data_path, model), load_gallery(gallery_path, model)
    warn_if_flattering(model, data, gallery)
    result = evaluation.evaluate(model.quantise(), data, gallery, protocol)
    if result.skipped:
        log.warning(
            "%s: left out %d images whose class has no prototype", data_path, result.skipped
        )
    figures = {
        "accuracy": result.accuracy,
        "queries": len(result.truth),
        "classes": len(result.classes),
        "skipped": result.skipped,
    }
    text = "Accuracy {accuracy:.1%} in fixed point ({queries} queries, {classes} classes)"
    show(figures, text.format(**figures), as_json)


@click.command()
@model_argument
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@gallery_option("The known classes; every image is a prototype.", required=True)
@neighbors_option
@json_option
def classify(
    model_path: Path, images: tuple[str, ...], gallery_path: Path, neighbors: int, as_json: bool
) -> None:
    """Name each IMAGE with the integer model. To add a class, add its picture to the gallery."""
    protocol = Protocol(None, neighbors)
    model = load_model(model_path)
    queries = load_images([ImageFile(Path(image)) for image in images], model.preprocessing)
    gallery, integer = load_data(gallery_path, model), model.quantise()
    votes = evaluation.classify(integer, queries, gallery, protocol.neighbors)
    similarities = integer.similarity(votes.scores).tolist()
    results = [
        {"image": image, "label": gallery.classes[label], "similarity": similarity}
        for image, label, similarity in zip(images, votes.labels, similarities, strict=True)
    ]
    lines = ("{image}\t{label}\t{similarity:.3f}".format(**result) for result in results)
    show({"results": results}, "\n".join(lines), as_json)


COMMANDS = (evaluate, classify)
