"""The known classes: enrolling and removing them needs no model, and no retraining."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from . import limits
from .dataset import Dataset, Listing
from .errors import InputError, check_range
from .files import check_writable
from .galleryfile import Prototype, read_gallery, write_gallery
from .images import Preprocessing
from .layouts import list_images
from .threads import in_threads


def load_prototypes(path: str | Path, preprocessing: Preprocessing) -> Dataset:
    """The images of a gallery file, or of any labelled data, as a model sees them."""
    return list_images(path).load(preprocessing)


def count_classes(path: Path) -> dict[str, int]:
    """The number of prototypes of each class in a gallery file."""
    return Counter(prototype.entry.label for prototype in read_gallery(path))


def check_target(path: Path) -> None:
    """Refuse to enrol into anything but a gallery or a new file, before long work."""
    if path.exists():
        read_gallery(path)
    check_writable(path)


def enrol(path: Path, listing: Listing) -> int:
    """Add images, creating the gallery if need be. Returns how many their class did not have."""
    for label in dict.fromkeys(listing.labels):
        _check_label(label, path)
    old = read_gallery(path) if path.exists() else []
    kept = {(one.entry.label, one.entry.digest): one for one in old}
    before, size = len(kept), sum(len(one.png) for one in old)
    images = list(zip(listing.files, listing.labels, strict=True))
    for new in in_threads(lambda image: Prototype.of(*image), images, "enrolling"):
        if kept.setdefault((new.entry.label, new.entry.digest), new) is new:
            size += len(new.png)
            check_range(f"{path}: its size in bytes", size, 0, limits.MAX_GALLERY_BYTES)
    write_gallery(path, list(kept.values()))
    return len(kept) - before


def remove(path: Path, labels: Sequence[str]) -> int:
    """Remove whole classes, or none if one is unknown. Returns how many prototypes went."""
    old = read_gallery(path)
    known, unwanted = {one.entry.label for one in old}, set(labels)
    if unknown := [label for label in labels if label not in known]:
        raise InputError(f"{path}: has no class {unknown[0]!r}; nothing was removed")
    kept = [one for one in old if one.entry.label not in unwanted]
    write_gallery(path, kept)
    return len(old) - len(kept)


def _check_label(label: str, path: Path) -> None:
    if not label.strip():
        raise InputError(f"{path}: a class needs a name")
    if label.encode(errors="replace").decode() != label:
        raise InputError(f"{path}: the class name {label!r} is not valid Unicode")
