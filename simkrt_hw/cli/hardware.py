"""Commands that make gateware: generate and build."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from simkrt_model.errors import FitError, InputError
from simkrt_model.model import Model

from .. import generator, system
from ..fit import check_fits
from ..platforms.board import Board
from ..platforms.catalogue import BOARDS, blaming, find_board
from .common import (
    PATH,
    gallery_option,
    json_option,
    load_data,
    load_gallery,
    model_argument,
    seed_option,
    show,
)
from .models import group_option, open_model

log = logging.getLogger(__name__)

HOME_BOARD = "stratix2"
# As a constant, enrolled and saved.
EXAMPLE_COPIES = 3

arch_option = click.option(
    "--arch",
    type=click.Choice(["auto", "network"]),
    default="auto",
    expose_value=False,
    help="The architecture.",
)
output_option = click.option(
    "-o", "--output", metavar="DIR", type=PATH, required=True, help="Folder to write."
)
example_option = gallery_option("Prototypes for a board's example program.")


def platform_option(text: str, **options: Any) -> Callable:
    text += f"  One of {', '.join(BOARDS)}, or the .py file of a board of your own."
    return click.option("--platform", metavar="NAME", help=text, **options)


@click.command()
@model_argument
@output_option
@platform_option("Write this board's whole project, and not the bare core.")
@example_option
@click.option(
    "--data",
    "data_path",
    metavar="DATA",
    type=PATH,
    help="Images for the bare core's testbench.  [default: synthetic ones]",
)
@arch_option
@group_option
@seed_option
@json_option
def generate(
    model_path: Path,
    output: Path,
    platform: str | None,
    gallery_path: Path | None,
    data_path: Path | None,
    group: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Write MODEL's gateware as Verilog with a testbench, or as a project for a board."""
    if platform:
        if data_path:
            raise InputError("--data is for the bare core's testbench; leave it or --platform out")
        board = find_board(platform)
        with blaming(platform):
            top, paths = board.top, _write_project(model_path, group, board, gallery_path, output)
    else:
        if gallery_path:
            raise InputError("--gallery is for a board's example program; give --platform too")
        model = open_model(model_path, group)
        data = None if data_path is None else load_data(data_path, model)
        _warn_if_large(model, model_path)
        log.info("Generating Verilog")
        top, paths = generator.TOP, generator.generate(model, output, data, seed)
    text = "\n".join([f"Top module {top}", *(f"Wrote {path}" for path in paths)])
    show({"top": top, "files": list(map(str, paths))}, text, as_json)


@click.command()
@model_argument
@output_option
@platform_option("The board.", required=True)
@example_option
@arch_option
@group_option
@json_option
def build(
    model_path: Path,
    output: Path,
    platform: str,
    gallery_path: Path | None,
    group: str | None,
    as_json: bool,
) -> None:
    """Write MODEL's project for a board, and run the board's toolchain on it."""
    board = find_board(platform)
    with blaming(platform):
        _write_project(model_path, group, board, gallery_path, output)
    log.info("Running the toolchain in %s", output)
    built = board.build(output)
    figures = {
        "bitstream": str(built.path),
        "fmax_mhz": built.fmax_mhz,
        "resources": dict(built.resources),
    }
    lines = [f"Wrote {built.path}"]
    if built.fmax_mhz:
        lines.append(f"Clock      {built.fmax_mhz:.1f} MHz at most, placed and routed")
    if built.resources:
        lines.append("Resources  " + ", ".join(f"{k} {v:,}" for k, v in built.resources.items()))
    show(figures, "\n".join(lines), as_json)


def _warn_if_large(model: Model, path: Path) -> None:
    """The bare core may be for any part, so a size beyond the home board's is no error."""
    try:
        check_fits(model, find_board(HOME_BOARD), str(path))
    except FitError as error:
        log.warning("%s A network this large takes minutes to generate.", error)


def _write_project(
    model_path: Path, group: str | None, board: Board, gallery_path: Path | None, output: Path
) -> list[Path]:
    model = open_model(model_path, group)
    check_fits(model, board, str(model_path))
    gallery = load_gallery(gallery_path, model)
    if gallery and board.sdram is None:
        log.warning(
            "%s: %s has no firmware; give the gallery to classify", gallery_path, board.name
        )
    elif (
        gallery and board.sdram and EXAMPLE_COPIES * gallery.images.nbytes > board.sdram.size_bytes
    ):
        raise FitError(
            f"{gallery_path}: the example program holds {EXAMPLE_COPIES} copies of each image, "
            f"which the {board.sdram.name} cannot; keep fewer with 'simkrt gallery'"
        )
    log.info("Generating the project")
    return system.generate_project(model, board, output, gallery)


COMMANDS = (generate, build)
