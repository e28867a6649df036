"""Whether a model fits a board, how fast it would run, and what to do if it is too large."""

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
from .gateware.registers import WORD_BYTES, image_words
from .parts import network_parts
from .platforms.board import Board
from .platforms.devices import LOGIC_UNITS, M512, M_RAM, Device
from .resources import Resources
from .shell import surroundings

# The rest of a part's logic and registers is left for routing, and for the estimate's error.
USABLE = 0.9
# Advice aims lower still, because a model that is trained again chooses other features.
ADVICE_MARGIN = 0.9
NARROW = Formats(descriptor_bits=6, kernel_bits=5, membership_bits=8, label_bits=8)
NO_ROOM = "Fewer splits will not help: train with a smaller --size, or use a larger board."


@dataclass(frozen=True)
class Estimate:
    """``resources`` are the whole system's, and ``core`` the bare network's part of them.

    ``exceeded`` has a phrase for each resource that runs out. ``max_splits`` should fit.
    """

    resources: Resources
    core: Resources
    stages: dict[str, Resources]
    cycles_per_comparison: int
    comparisons_per_second: float
    exceeded: list[str]
    max_splits: int | None = None
    advice: tuple[str, ...] = ()

    @property
    def fits(self) -> bool:
        return not self.exceeded


def estimate(model: Model, board: Board) -> Estimate:
    device, integer = board.device, model.quantise()
    schedule = plan(integer)
    stages = price(network_parts(integer, schedule), device.family)
    core = sum(stages.values(), Resources())
    stages |= surroundings(model.preprocessing.shape, board)
    total = _placed(sum(stages.values(), Resources()), device)
    cramped = list(_image_shortage(model, board))
    exceeded = [*_exceeded(model, total, device), *cramped]
    rate = board.clock_hz / schedule.period
    found = Estimate(total, core, stages, schedule.period, rate, exceeded)
    if found.fits:
        return found
    if cramped or _load(_system(_first_splits(model, 0), board), device) > 1:
        return replace(found, advice=(NO_ROOM,))
    most = _splits_that_fit(model, total, board)
    return replace(found, max_splits=most, advice=tuple(_advice(model, total, board, most)))


def check_fits(model: Model, board: Board, name: str = "the model") -> Estimate:
    """The estimate, or a ``FitError`` that says what runs out and what to do."""
    found = estimate(model, board)
    if not found.fits:
        raise FitError(
            f"{name} does not fit the {board.device.name}: it needs an estimated "
            f"{'; '.join(found.exceeded)}. {' '.join(found.advice)}"
        )
    return found


def check_image_memory(model: Model, board: Board) -> None:
    for shortage in _image_shortage(model, board):
        raise FitError(f"{board.name}: the model needs {shortage}. {NO_ROOM}")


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
        small = {"small_blocks": "M512 blocks"} if M512 in dict(device.blocks) else {}
        return names | {"memory_blocks": "M4K blocks"} | small
    return names | {"memory_blocks": "EBR blocks"}


def _system(model: Model, board: Board) -> Resources:
    around = surroundings(model.preprocessing.shape, board).values()
    return _placed(sum(around, estimate_network(model, board.device.family)), board.device)


def _placed(needed: Resources, device: Device) -> Resources:
    """A part with no small blocks spends a large one on each."""
    if M512 in dict(device.blocks):
        return needed
    return replace(needed, memory_blocks=needed.memory_blocks + needed.small_blocks, small_blocks=0)


def _image_shortage(model: Model, board: Board) -> Iterator[str]:
    needed, there = 2 * WORD_BYTES * image_words(model.preprocessing.shape), board.image_bytes()
    if there is not None and needed > there:
        yield f"{needed:,} bytes of image memory for a query and a prototype, of {there:,}"


def _limits(device: Device) -> dict[str, int]:
    whole = capacity(device)
    usable = replace(
        whole, logic=int(USABLE * whole.logic), registers=int(USABLE * whole.registers)
    )
    return {field: getattr(usable, field) for field in resource_names(device)}


def _load(needed: Resources, device: Device) -> float:
    """The share of the scarcest resource: above 1, the design does not fit."""
    # Of a resource that the part lacks, even one is too many.
    return max(getattr(needed, field) / (limit or 0.5) for field, limit in _limits(device).items())


def _exceeded(model: Model, needed: Resources, device: Device) -> Iterator[str]:
    names = resource_names(device)
    for field, limit in _limits(device).items():
        if getattr(needed, field) > limit:
            yield f"{getattr(needed, field):,} {names[field]}, of {limit:,} usable"
    if (size := _size(model)) > MAX_NETWORK_SPLITS:
        yield f"{size:,} splits, of {MAX_NETWORK_SPLITS:,} that a network holds"


def _size(model: Model) -> int:
    return max(len(splits(*model.trees)), len(model.trees))


def _splits_that_fit(model: Model, needed: Resources, board: Board) -> int | None:
    """Judged by the model's own first splits, which is what a smaller budget would learn."""
    most, device = _size(model), board.device
    while most > 1:
        scaled = int(most * ADVICE_MARGIN / _load(needed, device))
        most = max(1, min(most - 1, scaled, MAX_NETWORK_SPLITS))
        needed = _system(_first_splits(model, most), board)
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

    trees = [cut(tree) for tree in model.trees[: most or 1]]
    return replace(model, trees=tuple(t for t in trees if not isinstance(t, Leaf)) or (trees[0],))


def _advice(model: Model, needed: Resources, board: Board, most: int | None) -> Iterator[str]:
    device = board.device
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
    narrow = _system(replace(model, formats=Formats(**widths)), board)
    if narrow.logic < needed.logic:
        enough = _load(narrow, device) <= 1 and _size(model) <= MAX_NETWORK_SPLITS
        yield (
            f"Narrower widths ({as_options(Formats(**widths))}) save "
            f"{1 - narrow.logic / needed.logic:.0%} of the logic, which is "
            f"{'enough' if enough else 'not enough alone'}; "
            "'simkrt compare --sweep' shows what they lose."
        )
