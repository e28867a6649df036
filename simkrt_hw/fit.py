"""Whether a model fits a platform, how fast it would run, and what to do if it is too large."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

from simkrt_model.descriptors.covariance import Covariance, LogCovariance
from simkrt_model.descriptors.hog import Hog
from simkrt_model.errors import FitError
from simkrt_model.formats import Formats, as_options
from simkrt_model.kernels import Rbf
from simkrt_model.limits import MAX_NETWORK_SPLITS
from simkrt_model.model import Model
from simkrt_model.tree import Leaf, Node, splits

from .area import estimate_network, plan, price
from .parts import network_parts
from .platforms.devices import LOGIC_UNITS, M_RAM, Device, Platform
from .resources import Resources

# The rest of a part's logic and registers is left for routing, and for the estimate's error.
USABLE = 0.9
# Advice aims lower still, because a model that is trained again chooses other features.
ADVICE_MARGIN = 0.9
NARROW = Formats(descriptor_bits=6, kernel_bits=5, membership_bits=8, label_bits=8)


@dataclass(frozen=True)
class Estimate:
    """``exceeded`` has a phrase for each resource that runs out. ``max_splits`` should fit."""

    resources: Resources
    stages: dict[str, Resources]
    cycles_per_comparison: int
    comparisons_per_second: float
    exceeded: list[str]
    max_splits: int | None = None
    advice: tuple[str, ...] = ()

    @property
    def fits(self) -> bool:
        return not self.exceeded


def estimate(model: Model, platform: Platform) -> Estimate:
    device, integer = platform.device, model.quantise()
    schedule = plan(integer)
    stages = price(network_parts(integer, schedule), device.family)
    total = sum(stages.values(), Resources())
    exceeded = list(_exceeded(model, total, device))
    found = Estimate(total, stages, schedule.period, platform.clock_hz / schedule.period, exceeded)
    if found.fits:
        return found
    most = _splits_that_fit(model, total, device)
    return replace(found, max_splits=most, advice=tuple(_advice(model, total, device, most)))


def check_fits(model: Model, platform: Platform, name: str = "the model") -> Estimate:
    """The estimate, or a ``FitError`` that says what runs out and what to do."""
    found = estimate(model, platform)
    if not found.fits:
        raise FitError(
            f"{name} does not fit the {platform.device.name}: it needs an estimated "
            f"{'; '.join(found.exceeded)}. {' '.join(found.advice)}"
        )
    return found


def capacity(device: Device) -> Resources:
    """Without M-RAM, which a network cannot use."""
    kinds = sorted(
        ((block.bits, amount) for block, amount in device.blocks if block != M_RAM), reverse=True
    )
    large, small, *_ = [amount for _, amount in kinds] + [0]
    bits = sum(size * amount for size, amount in kinds)
    return Resources(device.logic, device.registers, device.multipliers, large, small, bits)


def resource_names(device: Device) -> dict[str, str]:
    """The fields of ``Resources`` that can run out, as the part's maker calls them."""
    names = {"logic": LOGIC_UNITS[device.family], "registers": "registers"}
    names["multipliers"] = "18x18 multipliers"
    if device.family == "stratix2":
        return names | {"memory_blocks": "M4K blocks", "small_blocks": "M512 blocks"}
    return names | {"memory_blocks": "EBR blocks"}


def _limits(device: Device) -> dict[str, int]:
    whole = capacity(device)
    usable = replace(
        whole, logic=int(USABLE * whole.logic), registers=int(USABLE * whole.registers)
    )
    return {field: getattr(usable, field) for field in resource_names(device)}


def _load(needed: Resources, device: Device) -> float:
    """The share of the scarcest resource: above 1, the design does not fit."""
    return max(getattr(needed, field) / limit for field, limit in _limits(device).items())


def _exceeded(model: Model, needed: Resources, device: Device) -> Iterator[str]:
    names = resource_names(device)
    for field, limit in _limits(device).items():
        if getattr(needed, field) > limit:
            yield f"{getattr(needed, field):,} {names[field]}, of {limit:,} usable"
    if (size := _size(model)) > MAX_NETWORK_SPLITS:
        yield f"{size:,} splits, of {MAX_NETWORK_SPLITS:,} that a network holds"


def _size(model: Model) -> int:
    return max(len(splits(*model.trees)), len(model.trees))


def _splits_that_fit(model: Model, needed: Resources, device: Device) -> int | None:
    """Judged by the model's own first splits, which is what a smaller budget would learn."""
    most = _size(model)
    while most > 1:
        scaled = int(most * ADVICE_MARGIN / _load(needed, device))
        most = max(1, min(most - 1, scaled, MAX_NETWORK_SPLITS))
        needed = estimate_network(_first_splits(model, most), device.family)
        if _load(needed, device) <= (ADVICE_MARGIN if most > 1 else 1):
            return most
    return None


def _first_splits(model: Model, most: int) -> Model:
    taken = count()

    def cut(node: Node) -> Node:
        if isinstance(node, Leaf):
            return node
        if next(taken) >= most:
            while not isinstance(node, Leaf):
                node = node.left
            return node
        return replace(node, left=cut(node.left), right=cut(node.right))

    trees = [cut(tree) for tree in model.trees[:most]]
    return replace(model, trees=tuple(t for t in trees if not isinstance(t, Leaf)) or (trees[0],))


def _advice(model: Model, needed: Resources, device: Device, most: int | None) -> Iterator[str]:
    if most:
        yield f"Train with --max-splits {most}, which should fit."
    used = {type(model.features[split.feature].descriptor) for split in splits(*model.trees)}
    if used & {Covariance, LogCovariance}:
        yield "Covariance is the costliest descriptor: try --features haar,hog."
    elif Hog in used:
        yield "A Haar filter is smaller than a histogram: try --features haar."
    tables = any(isinstance(split.kernel, Rbf) for split in splits(*model.trees))
    if tables and needed.memory_blocks > capacity(device).memory_blocks:
        yield "Each RBF kernel has a table in memory: try --kernel linear."
    widths = {name: min(bits, getattr(model.formats, name)) for name, bits in vars(NARROW).items()}
    narrow = estimate_network(replace(model, formats=Formats(**widths)), device.family)
    if narrow.logic < needed.logic:
        enough = _load(narrow, device) <= 1 and _size(model) <= MAX_NETWORK_SPLITS
        yield (
            f"Narrower widths ({as_options(Formats(**widths))}) save "
            f"{1 - narrow.logic / needed.logic:.0%} of the logic, which is "
            f"{'enough' if enough else 'not enough alone'}; "
            "'simkrt compare --sweep' shows what they lose."
        )
