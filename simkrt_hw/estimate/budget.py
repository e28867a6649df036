"""What a part offers, and which of its resources a design exceeds."""

from collections.abc import Iterator
from dataclasses import replace

from simkrt_platforms.families.base import Device
from simkrt_platforms.families.resources import Resources

# The rest of a part's logic and registers is left for routing, and for the estimate's error.
USABLE = 0.9


def capacity(device: Device) -> Resources:
    whole = Resources(device.logic, device.registers, device.multipliers)
    blocks = {block.field: count for block, count in device.blocks}
    return replace(whole, memory_bits=device.memory_bits, **blocks)


def resource_names(device: Device) -> dict[str, str]:
    """The fields of ``Resources`` that can run out, as the part's maker calls them."""
    names = {"logic": device.fpga_family.logic_unit, "registers": "registers"}
    names["multipliers"] = device.fpga_family.multiplier_unit
    blocks = device.fpga_family.block, *dict(device.blocks)
    return names | {block.field: f"{block.name} blocks" for block in blocks}


def placed(needed: Resources, device: Device) -> Resources:
    """A part with no small blocks spends one of its main blocks on each."""
    if capacity(device).small_blocks:
        return needed
    return replace(needed, memory_blocks=needed.memory_blocks + needed.small_blocks, small_blocks=0)


def load(needed: Resources, device: Device) -> float:
    """The share of the scarcest resource: above 1, the design does not fit."""
    taken = vars(_packed(needed, device))
    # Of a resource that the part lacks, even one is too many.
    return max(taken[field] / (limit or 0.5) for field, limit in _limits(device).items())


def scarcest(needed: Resources, device: Device) -> tuple[float, str]:
    """The largest percentage that it takes of any resource, and that resource's name.

    M-RAMs do not count: a part has two, so that one alone would be half of its area.
    """
    whole, taken = capacity(device), _packed(needed, device)
    return max(
        (100 * getattr(taken, field) / getattr(whole, field), name)
        for field, name in _packed_names(device).items()
        if field != "large_blocks" and getattr(whole, field)
    )


def exceeded(needed: Resources, device: Device) -> Iterator[str]:
    names, taken = _packed_names(device), vars(_packed(needed, device))
    for field, limit in _limits(device).items():
        if taken[field] > limit:
            yield f"{taken[field]:,} {names[field]}, of {limit:,} usable"


def _packed(needed: Resources, device: Device) -> Resources:
    """In some families, the only way into a register is through a LUT."""
    return needed + Resources(logic=round(device.fpga_family.lone_registers * needed.registers))


def _packed_names(device: Device) -> dict[str, str]:
    names = resource_names(device)
    if device.fpga_family.lone_registers:
        names["logic"] += " (with those that only feed a register)"
    return names


def _limits(device: Device) -> dict[str, int]:
    whole, blocks = vars(capacity(device)), device.fpga_family.usable_blocks
    usable = {"logic": USABLE, "registers": USABLE, "memory_blocks": blocks}
    return {field: int(usable.get(field, 1) * whole[field]) for field in resource_names(device)}
