"""The estimate command: size and speed, without synthesis."""

from dataclasses import asdict
from pathlib import Path

import click

from simkrt_model.errors import check_range

from .. import budget, fit
from ..gateware.registers import MAX_PROTOTYPES
from ..on_board import line_limit
from ..platforms.board import Board
from ..platforms.catalogue import find_board
from ..suitability import image_of
from .common import json_option, model_argument, show
from .design import HOME_BOARD, Wanted, arch_figures, arch_options, describe_arch, platform_option
from .models import group_option, open_for_hardware

area_option = platform_option("The board whose part the area is estimated for.", default=HOME_BOARD)


@click.command()
@model_argument
@area_option
@click.option(
    "--prototypes", "count", default=fit.PROTOTYPES, help="The gallery to time a query for."
)
@group_option
@arch_options
@json_option
def estimate(
    model_path: Path, platform: str, count: int, group: str | None, wanted: Wanted, as_json: bool
) -> None:
    """Tell whether MODEL fits a platform and how fast it would run, without synthesis."""
    check_range("prototypes", count, 1, MAX_PROTOTYPES)
    board, model = find_board(platform), open_for_hardware(model_path, group)
    capacity = wanted.choose(model, board)
    found, arch = fit.estimate(model, board, capacity, count), arch_figures(model, capacity)
    figures = {
        "fits": found.fits,
        "platform": board.name,
        "device": board.device.name,
        "clock_mhz": board.clock_hz / 1e6,
        "capacities": asdict(budget.capacity(board.device)),
    }
    text = _describe(found, board, describe_arch(arch))
    if limit := line_limit(board, image_of(model).shape):
        text += f"\nLine    {limit}"
    show(figures | arch | asdict(found), text, as_json)


def _describe(found: fit.Estimate, board: Board, arch: str) -> str:
    device, total = board.device, found.resources
    lines = [f"Estimated for the {device.name} ({board.name}), the whole system with {arch}"]
    for field, name in budget.resource_names(device).items():
        needed, there = getattr(total, field), getattr(budget.capacity(device), field)
        lines.append(f"  {name:<18}{needed:>9,} of {there:>6,}{needed / max(there, 1):>7.0%}")
    shares = (f"{stage} {part.logic / total.logic:.0%}" for stage, part in found.stages.items())
    lines += [
        f"Logic   {', '.join(shares)}",
        f"Speed   {found.cycles_per_comparison:,.0f} cycles a comparison; with "
        f"{found.prototypes:,} prototypes, {found.queries_per_second:,.0f} queries a second at "
        f"{board.clock_hz / 1e6:g} MHz",
        "Fits    " + ("yes" if found.fits else f"no: it needs {'; '.join(found.exceeded)}"),
        *(f"  {advice}" for advice in found.advice),
    ]
    return "\n".join(lines)


COMMANDS = (estimate,)
