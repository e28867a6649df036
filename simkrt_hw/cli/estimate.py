"""The estimate command: size and speed, without synthesis."""

from dataclasses import asdict
from pathlib import Path

import click

from .. import fit
from ..platforms.board import Board
from ..platforms.catalogue import find_board
from .common import json_option, model_argument, show
from .hardware import arch_option, platform_option
from .models import group_option, open_model

area_option = platform_option("The board whose part the area is estimated for.", default="stratix2")


@click.command()
@model_argument
@area_option
@group_option
@arch_option
@json_option
def estimate(model_path: Path, platform: str, group: str | None, as_json: bool) -> None:
    """Tell whether MODEL fits a platform and how fast it would run, without synthesis."""
    board = find_board(platform)
    found = fit.estimate(open_model(model_path, group), board)
    figures = {
        "fits": found.fits,
        "arch": "network",
        "platform": board.name,
        "device": board.device.name,
        "clock_mhz": board.clock_hz / 1e6,
        "capacities": asdict(fit.capacity(board.device)),
    }
    show(figures | asdict(found), _describe(found, board), as_json)


def _describe(found: fit.Estimate, board: Board) -> str:
    device, total = board.device, found.resources
    lines = [f"Estimated for the {device.name} ({board.name}), the whole system with a network"]
    for field, name in fit.resource_names(device).items():
        needed, there = getattr(total, field), getattr(fit.capacity(device), field)
        lines.append(f"  {name:<18}{needed:>9,} of {there:>6,}{needed / max(there, 1):>7.0%}")
    shares = (f"{stage} {part.logic / total.logic:.0%}" for stage, part in found.stages.items())
    lines += [
        f"Logic   {', '.join(shares)}",
        f"Speed   {found.cycles_per_comparison:,} cycles a comparison: "
        f"{found.comparisons_per_second:,.0f} a second at {board.clock_hz / 1e6:g} MHz",
        "Fits    " + ("yes" if found.fits else f"no: it needs {'; '.join(found.exceeded)}"),
        *(f"  {advice}" for advice in found.advice),
    ]
    return "\n".join(lines)


COMMANDS = (estimate,)
