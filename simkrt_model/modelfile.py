"""The model file: JSON with a format version. Loading one never runs code."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, ValidationError

from . import limits
from .descriptors.base import Feature
from .descriptors.covariance import Covariance, LogCovariance
from .descriptors.haar import Haar
from .descriptors.hog import Hog
from .errors import InputError, check_range
from .files import write_whole
from .formats import Formats
from .images import Preprocessing
from .kernels import Linear, Rbf, Step
from .model import Model
from .pixels import Rect
from .tree import Leaf, Node, Split, splits, walk

FORMAT = "simkrt-model"
VERSION = 1


class _Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Header(BaseModel):
    format: str
    version: int


class _Feature(_Record):
    descriptor: Annotated[Haar | Hog | Covariance | LogCovariance, Field(discriminator="kind")]
    rect: Rect


class _Split(_Record):
    feature: int
    kernel: Annotated[Step | Linear | Rbf, Field(discriminator="kind")]


# A tree is its nodes, parents first and left before right. A bare number is a leaf's label.
_Node = Annotated[
    Annotated[_Split, Tag("split")] | Annotated[float, Field(ge=-1e6, le=1e6), Tag("leaf")],
    Discriminator(lambda node: "split" if isinstance(node, dict | _Split) else "leaf"),
]


class _Ensemble(_Record):
    features: list[_Feature]
    trees: Annotated[list[list[_Node]], Field(min_length=1)]
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None


class _File(_Ensemble):
    format: str
    version: int
    method: Literal["simkrt"]
    preprocessing: Preprocessing
    formats: Formats
    trained_on: list[str]
    groups: dict[str, _Ensemble] = {}


def save_model(model: Model, path: str | Path) -> None:
    """Write ``model`` to ``path``, whole or not at all."""
    if not isinstance(model, Model):
        raise InputError(f"cannot save a {type(model).__name__}; give a fitted estimator's model_")
    model.quantise()  # refuses a user's own descriptor or kernel, which would need code to load
    content = {
        "format": FORMAT,
        "version": VERSION,
        "method": "simkrt",
        "preprocessing": model.preprocessing,
        "formats": model.formats,
        **_ensemble(model),
        "groups": {name: _ensemble(group) for name, group in model.groups.items()},
        "trained_on": sorted(model.trained_on),
    }
    record = _File.model_validate(content).model_dump(mode="json")
    write_whole(Path(path), json.dumps({key: record[key] for key in content}).encode() + b"\n")


def _ensemble(model: Model) -> dict[str, object]:
    return {
        "features": [vars(feature) for feature in model.features],
        "trees": [[_flat(node) for node in walk(tree)] for tree in model.trees],
        "threshold": model.threshold,
    }


def load_model(path: str | Path) -> Model:
    """Read a model that this or any earlier release saved."""
    try:
        check_range("its size in bytes", Path(path).stat().st_size, 0, limits.MAX_MODEL_BYTES)
        content = Path(path).read_bytes()
        _check_header(content)
        record = _File.model_validate_json(content)
        groups = {name: _model(record, group) for name, group in record.groups.items()}
        trained_on = frozenset(record.trained_on)
        return replace(_model(record, record), trained_on=trained_on, groups=groups)
    except OSError as error:
        raise InputError(f"{path}: cannot read this model: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{path}: damaged model: {place}: {first['msg']}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _check_header(content: bytes) -> None:
    try:
        header = _Header.model_validate_json(content)
    except ValidationError as error:
        raise InputError("not a SimKRT model, or one cut short") from error
    if header.format != FORMAT:
        raise InputError("not a SimKRT model")
    if header.version < 1:
        raise InputError(f"damaged model: there is no format {header.version}")
    if header.version > VERSION:
        raise InputError(
            f"model format {header.version}, but this release reads up to {VERSION}; upgrade SimKRT"
        )


def _flat(node: Node) -> object:
    return (
        node.label if isinstance(node, Leaf) else {"feature": node.feature, "kernel": node.kernel}
    )


def _model(file: _File, record: _Ensemble) -> Model:
    features = tuple(Feature(item.descriptor, item.rect) for item in record.features)
    for feature in record.features:
        _check_rect(feature.rect, file.preprocessing)
        feature.descriptor.check(feature.rect, file.preprocessing.channels)
    trees = tuple(_tree(nodes) for nodes in record.trees)
    check_range("the number of trees", len(trees), 1, limits.MAX_SPLITS)
    check_range("the number of splits", len(splits(*trees)), 0, limits.MAX_SPLITS)
    if {split.feature for split in splits(*trees)} != set(range(len(features))):
        raise InputError("damaged model: its splits and its features do not match")
    return Model(file.preprocessing, features, trees, file.formats, threshold=record.threshold)


def _check_rect(rect: Rect, image: Preprocessing) -> None:
    across = 0 <= rect.x <= image.width - rect.width and rect.width >= 2
    down = 0 <= rect.y <= image.height - rect.height and rect.height >= 2
    if not (across and down):
        raise InputError(f"damaged model: {rect} does not fit its images")


def _tree(nodes: list[_Node]) -> Node:
    def take(rest: Iterator[_Node], depth: int) -> Node:
        check_range("a tree's depth", depth, 0, limits.MAX_DEPTH)
        node = next(rest, None)
        if node is None:
            raise InputError("damaged model: a tree is cut short")
        if isinstance(node, _Split):
            return Split(node.feature, node.kernel, take(rest, depth + 1), take(rest, depth + 1))
        return Leaf(node)

    rest = iter(nodes)
    tree = take(rest, 0)
    if next(rest, None) is not None:
        raise InputError("damaged model: a tree has nodes left over")
    return tree
