"""The estimate command: size and speed, without synthesis."""

from dataclasses import asdict
from pathlib import Path

import click

from .. import fit
from ..platforms.devices import PLATFORMS, Platform, find_platform
from .common import json_option, model_argument, show
from .hardware import arch_option
from .models import group_option, open_model

platform_option = click.option(
    "--platform",
    "platform_name",
    type=click.Choice(list(PLATFORMS)),
    default="stratix2",
    help="The board whose part the area is estimated for.",
)


@click.command()
@model_argument
@platform_option
@group_option
@arch_option
@json_option
def estimate(model_path: Path, platform_name: str, group: str | None, as_json: bool) -> None:
    """Tell whether MODEL fits a platform and how fast it would run, without synthesis."""
    platform = find_platform(platform_name)
    found = fit.estimate(open_model(model_path, group), platform)
    figures = {
        "fits": found.fits,
        "arch": "network",
        "platform": platform.name,
        "device": platform.device.name,
        "clock_mhz": platform.clock_hz / 1e6,
        "capacities": asdict(fit.capacity(platform.device)),
    }
    show(figures | asdict(found), _describe(found, platform), as_json)


def _describe(found: fit.Estimate, platform: Platform) -> str:
    device, total = platform.device, found.resources
    lines = [f"Estimated for the {device.name} ({platform.name}), as a network"]
    for field, name in fit.resource_names(device).items():
        needed, there = getattr(total, field), getattr(fit.capacity(device), field)
        lines.append(f"  {name:<18}{needed:>9,} of {there:>6,}{needed / there:>7.0%}")
    shares = (f"{stage} {part.logic / total.logic:.0%}" for stage, part in found.stages.items())
    lines += [
        f"Logic   {', '.join(shares)}",
        f"Speed   {found.cycles_per_comparison:,} cycles a comparison: "
        f"{found.comparisons_per_second:,.0f} a second at {platform.clock_hz / 1e6:g} MHz",
        "Fits    " + ("yes" if found.fits else f"no: it needs {'; '.join(found.exceeded)}"),
        *(f"  {advice}" for advice in found.advice),
    ]
    return "\n".join(lines)


COMMANDS = (estimate,)
