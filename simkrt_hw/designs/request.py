"""Choosing an engine for a rate, or for a share of the part."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from simkrt_gateware.convolution.layout import MULTIPLIERS
from simkrt_hw.estimate.budget import scarcest
from simkrt_hw.packing.convolution import WITHOUT_IT
from simkrt_hw.packing.options import EngineOptions
from simkrt_model.util.errors import FitError, InputError

from .base import Design

log = logging.getLogger(__name__)


class _Verdict(NamedTuple):
    small_enough: bool
    fast_enough: bool
    outcome: str


def with_each_unit(request: EngineOptions) -> Iterator[EngineOptions]:
    """For a rate, the fewest multipliers first; for an area alone, the most."""
    if request.multipliers:
        raise InputError("--fps and --area choose the multipliers; leave them or --multipliers out")
    for count in MULTIPLIERS if request.fps else reversed(MULTIPLIERS):
        yield replace(request, multipliers=count, fps=None, area=None)


def first_that_meets(
    request: EngineOptions, designs: Iterable[tuple[Design, int | None]], small: Design | None
) -> Design:
    """Of ``designs``, each with its unit's multipliers. Where they are too large, ``small``."""
    verdict, multipliers = _Verdict(False, False, ""), None
    for design, multipliers in designs:
        verdict = _judge(
            design, request, f"{multipliers} multipliers give" if multipliers else None
        )
        if verdict.small_enough and verdict.fast_enough:
            return design
        if multipliers and request.fps and not verdict.small_enough:
            break
    if verdict.small_enough:
        raise FitError(f"no engine reaches --fps {request.fps:g}: {verdict.outcome}")
    outcomes = [verdict.outcome] if verdict.outcome else []
    if small:
        verdict = _judge(small, request, None)
        if verdict.small_enough and verdict.fast_enough:
            if outcomes:
                log.warning("%s; taking --small, which is far slower", outcomes[0])
            return small
        outcomes.append(verdict.outcome)
    advice = f". {WITHOUT_IT}" if multipliers else ""
    wanted = "both fast and small" if request.fps else "small"
    raise FitError(f"no engine is {wanted} enough: {'; '.join(outcomes)}{advice}")


def _judge(design: Design, request: EngineOptions, subject: str | None) -> _Verdict:
    found, device = design.estimate(advise=False), design.target.device
    share, resource = scarcest(found.resources, device)
    return _Verdict(
        found.fits and share <= (request.area or 100),
        found.queries_per_second >= (request.fps or 0),
        f"{subject or f'{design} gives'} an estimated {found.queries_per_second:,.0f} queries a "
        f"second, for {share:.0f}% of the {resource} of the {device.name}",
    )
