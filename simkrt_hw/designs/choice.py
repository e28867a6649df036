"""Choosing between the network and an engine, and how large an engine."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, cast

from simkrt_hw.estimate import budget
from simkrt_hw.packing.convolution import convolves, multipliers_of
from simkrt_hw.packing.methods import pack
from simkrt_hw.packing.options import EngineOptions
from simkrt_hw.packing.packed import image_of
from simkrt_hw.packing.small import small_refusal
from simkrt_model.matching.model import TrainedModel
from simkrt_model.util.errors import InputError, check_choice
from simkrt_platforms.boards.board import Board

from .base import Design, Images, placement
from .camera.design import CameraDesign
from .camera.recogniser import Camera
from .engine.design import EngineDesign
from .engine.small import SmallEngineDesign
from .network.design import NetworkDesign
from .request import first_that_meets, with_each_unit
from .suitability import suits_network

log = logging.getLogger(__name__)

ARCHITECTURES = ("auto", "network", "engine")
# (lanes, prototypes on chip, snug), for a part that the usual engine is too large for.
SMALLER = ((3, 24, False), (3, 24, True), (1, 8, True), (1, 1, True))
# The same for an engine with a convolution unit: (share of the usual prototypes, the most
# multipliers, snug). With 32 multipliers or fewer, M-RAMs can hold all the weights.
SMALLER_WITH_UNIT = ((0.4, 64, False), (0.4, 32, False), (0, 16, True))
# An engine's load, as a multiple of its part.
FAR_TOO_LARGE = 2


def make_design(
    model: TrainedModel,
    *,
    platform: str | Path | Board | None = None,
    arch: str = "auto",
    engine: EngineOptions | None = None,
    camera: Camera | None = None,
    gallery: Images | None = None,
    name: str | None = None,
    bus: str | None = None,
) -> Design:
    """The design that the hardware commands make with these options. It may not fit the board.

    Parameters
    ----------
    model : trained model
        What ``load_model`` gives, or an estimator's ``model_``.
    platform : str, Path or Board, optional
        A board, its name, or the Python file that defines it. With none, a core for any FPGA.
    arch : {"auto", "network", "engine"}, default "auto"
        "auto" is the network where that fits the board, or the Stratix II, and else the engine.
        A model with a learned descriptor gets the engine.
        An engine that is too large for a board gives way to a smaller one, and at last to the
        small engine.
    engine : EngineOptions, optional
        The engine's lanes and capacity. Giving any of them asks for an engine.
    camera : Camera, optional
        Asks for an engine with no processor, which names this camera's frames.
    gallery : Gallery, path, LabelledImages or (X, y), optional
        The prototypes: a gallery file, or labelled images in any layout.
    name : str, optional
        The name of a bare core's top module.
    bus : {"avalon", "axi", "wishbone"}, optional
        The bus to put it behind. By default an engine is on Avalon, a design for a board is on
        the board's bus, and the others have plain streams. With a bus that is not the board's own,
        it is a core that is sized for the board's FPGA.
    """
    check_choice("arch", arch, ARCHITECTURES)
    shared: dict[str, Any] = {"gallery": gallery, "name": name, **placement(platform, bus)}
    board = shared.get("board") or shared.get("part")
    options = engine or EngineOptions()
    asks_for_engine = options != EngineOptions()
    if arch == "network":
        if camera:
            raise InputError("--camera makes a bare engine; leave out --arch network")
        if asks_for_engine:
            raise InputError(
                "--small, lanes and capacities are an engine's; leave them or --arch network out"
            )
        return NetworkDesign(model, **shared)

    def engine_with(options: EngineOptions) -> Design:
        if camera:
            return CameraDesign(model, camera=camera, options=options, **shared)
        return engine_design(model, options, **shared)

    if camera:
        options = _for_camera(model, options)
    if options.fps or options.area:
        return _for_request(model, options, engine_with, camera=camera is not None)
    if camera or options.small:
        return engine_with(options)
    network = None
    if arch == "auto" and not asks_for_engine and suits_network(model):
        network = NetworkDesign(model, **shared)
    if network and network.fits():
        return network
    usual = EngineDesign(model, options=options, **shared)
    if board is None or usual.fits():
        return usual
    fitted = _made_to_fit(usual)
    # Where not even the least engine fits, the network's advice is the more useful.
    return network if network and not fitted.fits() else fitted


def engine_design(model: TrainedModel, options: EngineOptions, **placed: Any) -> EngineDesign:
    """The co-processor that has just these options, whether it fits or not."""
    return (SmallEngineDesign if options.small else EngineDesign)(model, options=options, **placed)


def _for_camera(model: TrainedModel, options: EngineOptions) -> EngineOptions:
    if options.small:
        raise InputError("a camera design has no small engine; leave --camera or --small out")
    if (options.pixels or 1) > 1 and image_of(model).channels > 1:
        log.warning("a camera design takes colour pixels singly; leaving --pixels out")
        return replace(options, pixels=None)
    return options


def _made_to_fit(usual: EngineDesign) -> EngineDesign:
    """The largest engine that fits where ``usual`` does not; failing that, the nearest miss."""
    part = usual.target.device.name
    if usual.capacity.sharers > 1 and not usual.options.share:
        usual = replace(usual, options=replace(usual.options, share=1))
        if usual.fits():
            log.warning("the usual engine exceeds the %s; taking --share 1", part)
            return usual
    *larger, least = (_smaller_with_unit if convolves(usual.packed.needs) else _smaller)(usual)
    # Each estimate takes seconds, so on a part that is far too small the least is tried first.
    hopeless = _load(usual) > FAR_TOO_LARGE and not least.fits()
    for smaller in () if hopeless else (*larger, least):
        if smaller.fits():
            log.warning("the usual engine exceeds the %s; taking %s", part, _flags(smaller.options))
            return smaller
    if (small := _small(usual)) and small.fits():
        log.warning("no other engine fits the %s; taking --small", part)
        return small
    return min(filter(None, (least, small)), key=_load)


def _flags(options: EngineOptions) -> str:
    unit = f" --multipliers {options.multipliers}" if options.multipliers else ""
    share = f" --share {options.share}" if options.share else ""
    snug = " --snug, which holds no larger model" if options.snug else ""
    return f"--lanes {options.lanes} --hold-prototypes {options.prototypes}{unit}{share}{snug}"


def _load(design: EngineDesign) -> float:
    return budget.load(design.estimate(1, advise=False).resources, design.target.device)


def _for_request(
    model: TrainedModel,
    request: EngineOptions,
    make: Callable[[EngineOptions], Design],
    *,
    camera: bool,
) -> Design:
    plain = replace(request, fps=None, area=None)
    if request.small:
        return first_that_meets(request, (), make(plain))
    usual = None if camera else cast(EngineDesign, make(plain))
    designs: Iterable[tuple[Design, int | None]]
    packed = usual.packed if usual else pack(model.quantise())
    if convolves(packed.needs):
        designs = ((make(each), each.multipliers) for each in with_each_unit(request))
    elif usual and request.area:
        designs = ((each, None) for each in (usual, *_smaller(usual)))
    else:
        raise InputError(
            f"{'--fps and --area choose' if camera else '--fps chooses'} a learned descriptor's "
            "multipliers, and this model has none; give --lanes, or use 'simkrt explore'"
        )
    return first_that_meets(request, designs, usual and _small(usual))


def _small(usual: EngineDesign) -> SmallEngineDesign | None:
    """If it runs the model, and has all that the user asked for."""
    if small_refusal(usual.packed, usual.options):
        return None
    given = {field.name: getattr(usual, field.name) for field in fields(usual)}
    given["options"] = replace(usual.options, small=True)
    return SmallEngineDesign(**given)


def _smaller(usual: EngineDesign) -> Iterator[EngineDesign]:
    """The largest first. What the user asked for is never made smaller."""
    asked = usual.options
    for lanes, prototypes, snug in SMALLER:
        options = replace(
            asked,
            lanes=asked.lanes or max(min(lanes, usual.capacity.lanes), asked.share or 1),
            prototypes=asked.prototypes or prototypes,
            snug=asked.snug or snug,
        )
        yield replace(usual, options=options)


def _smaller_with_unit(usual: EngineDesign) -> Iterator[EngineDesign]:
    asked = usual.options
    for share, multipliers, snug in SMALLER_WITH_UNIT:
        options = replace(
            asked,
            lanes=asked.lanes or asked.share or 1,
            prototypes=asked.prototypes or max(int(share * usual.room), 1),
            multipliers=asked.multipliers or min(multipliers, multipliers_of(usual.capacity)),
            snug=asked.snug or snug,
        )
        yield replace(usual, options=options)
