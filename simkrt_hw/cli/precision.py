"""The compare command: fixed point against float."""

from dataclasses import asdict
from pathlib import Path

import click

from simkrt_model import precision
from simkrt_model.modelfile import load_model

from .common import (
    load_data,
    load_gallery,
    show,
)
from .evaluation import evaluation_options, read_protocol, warn_if_flattering


@click.command()
@evaluation_options
def compare(
    model_path: Path,
    data_path: Path,
    gallery_path: Path | None,
    prototypes: str | None,
    neighbors: int,
    seed: int,
    as_json: bool,
) -> None:
    """Set fixed point beside floating point, on the same queries and prototypes."""
    protocol = read_protocol(prototypes, gallery_path, neighbors, seed)
    model = load_model(model_path)
    data, gallery = load_data(data_path, model), load_gallery(gallery_path, model)
    warn_if_flattering(model, data, gallery)
    figures = asdict(precision.compare(model, data, gallery, protocol))
    text = (
        "Accuracy           {accuracy_float:.2%} in float, {accuracy_fixed:.2%} in fixed point\n"
        "Decisions changed  {decisions_changed} of {decisions}\n"
        "Similarity error   {mean_abs_error:.5f} on average, {max_abs_error:.5f} at most"
    )
    show(figures, text.format(**figures), as_json)


COMMANDS = (compare,)
