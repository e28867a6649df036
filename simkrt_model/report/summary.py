"""What is in a model, in numbers and in words."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass
from typing import Any

from ..descriptors.base import FixedDescriptor
from ..model import Model
from ..tree import depth, splits


def kind(part: object) -> str:
    """The family of a descriptor or a kernel. A user's own may have no ``kind``."""
    return str(getattr(part, "kind", type(part).__name__))


def settings(part: object) -> str:
    """The other fields of a descriptor or a kernel."""
    names = [field.name for field in fields(part)] if is_dataclass(part) else []
    values = ((name, getattr(part, name)) for name in names if name != "kind")
    return " ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in values
    )


def summarise(model: Model) -> dict[str, Any]:
    return {
        **asdict(model.preprocessing),
        **_ensemble(model),
        "formats": asdict(model.formats),
        "training_images": len(model.trained_on),
        "groups": {name: _ensemble(group) for name, group in model.groups.items()},
    }


def _ensemble(model: Model) -> dict[str, Any]:
    nodes = splits(*model.trees)
    descriptors = [feature.descriptor for feature in model.features]
    sizes = [d.size_bytes(model.formats) for d in descriptors if isinstance(d, FixedDescriptor)]
    return {
        "trees": len(model.trees),
        "splits": len(nodes),
        "depth": max(map(depth, model.trees)),
        "features": dict(Counter(map(kind, descriptors)).most_common()),
        "kernels": dict(Counter(kind(node.kernel) for node in nodes).most_common()),
        "descriptor_bytes": sum(sizes) if len(sizes) == len(descriptors) else None,
        "threshold": model.threshold,
    }


def summary_rows(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    """What ``summarise`` gives, for people to read."""
    colour = "grey" if summary["channels"] == 1 else "colour"
    size = summary["descriptor_bytes"]
    formats = {name.removesuffix("_bits"): bits for name, bits in summary["formats"].items()}
    rows = [
        ("Images", f"{summary['width']}x{summary['height']}, {colour}, {summary['resize']}"),
        ("Trees", str(summary["trees"])),
        ("Splits", str(summary["splits"])),
        ("Depth", f"{summary['depth']} at most"),
        ("Features", _counts(summary["features"])),
        ("Kernels", _counts(summary["kernels"])),
        ("Descriptors", "in float only" if size is None else f"{size:,} bytes an image"),
        ("Bits", _counts(formats)),
        ("Threshold", _threshold(summary)),
    ]
    for name, group in summary["groups"].items():
        shape = f"trees {group['trees']}, splits {group['splits']}"
        rows.append(("Group", f"{name}: {shape}, threshold {_threshold(group)}"))
    return rows


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items()) or "none"


def _threshold(summary: Mapping[str, Any]) -> str:
    return "none" if summary["threshold"] is None else f"{summary['threshold']:.3f}"
