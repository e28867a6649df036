"""Labelled pairs, and the images that they name."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import limits
from ..dataset import Listing
from ..errors import InputError
from ..pairs import Pairs
from .folders import natural
from .lookup import Lookup
from .pairfiles import Line, read_lines
from .sources import list_unlabelled, naming_os_errors
from .tables import Table


@dataclass(frozen=True)
class PairListing:
    """``pairs`` index ``listing``. ``groups`` and ``folds`` (from 0) have an entry for each pair.

    An image's class is its person in LFW's files. A CSV names no classes, so each image is its own.
    """

    listing: Listing
    pairs: Pairs
    groups: tuple[str, ...] | None = None
    folds: np.ndarray | None = None


def list_pairs(data_path: str | Path, pairs_path: str | Path) -> PairListing:
    """The pairs in a CSV or in one of LFW's lists, among images that need no classes."""
    data_path, pairs_path = Path(data_path), Path(pairs_path)
    with naming_os_errors(pairs_path):
        table = Table(pairs_path)
        everything = list_unlabelled(data_path)
    ends, same, groups, folds, people = [], [], [], [], {}
    lookup = Lookup(everything, pairs_path.parent)
    for line in read_lines(table, lambda name: bool(lookup(name))):
        if len(same) == limits.MAX_PAIRS:
            raise table.error(line.row, f"more than {limits.MAX_PAIRS:,} pairs")
        ends.append([_index(name, line, lookup, table, everything) for name in line.names])
        people.update(dict(zip(ends[-1], line.people or (), strict=False)))
        same.append(line.same)
        groups += [line.group] if line.group else []
        folds += [line.fold] if line.fold else []
    if not same:
        raise InputError(f"{pairs_path}: has a header but no pairs")
    used, inverse = np.unique(ends, return_inverse=True)
    a, b = inverse.reshape(-1, 2).T.copy()
    files = [everything.files[index] for index in used]
    labels = [people.get(index) or str(file) for index, file in zip(used, files, strict=True)]
    listing = replace(everything, files=files, labels=labels)
    return PairListing(listing, Pairs(a, b, np.array(same)), tuple(groups) or None, _ranks(folds))


def _index(name: str, line: Line, lookup: Lookup, table: Table, images: Listing) -> int:
    matches = lookup(name)
    if not matches:
        raise table.error(line.row, f"no image {name!r} in {images.source}")
    if len(matches) > 1:
        one, other = (images.files[index] for index in matches[:2])
        raise table.error(line.row, f"{name!r} could be {one} or {other}")
    return matches[0]


def _ranks(folds: Sequence[str]) -> np.ndarray | None:
    rank = {fold: index for index, fold in enumerate(sorted(set(folds), key=natural))}
    return np.array([rank[fold] for fold in folds]) if folds else None
