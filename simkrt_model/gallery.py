"""The known classes: enrolling and removing them needs no model, and no retraining."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from . import limits, prototypes
from .dataset import Listing
from .errors import InputError
from .files import check_writable
from .galleryfile import (
    Prototype,
    check_size,
    open_gallery,
    read_gallery,
    read_index,
    write_gallery,
)
from .images import ImageArray, load_images
from .methods import AnyModel
from .names import plain
from .preprocessing import Preprocessing, default_size
from .threads import in_threads


def count_classes(path: Path) -> dict[str, int]:
    """The number of prototypes of each class in a gallery file."""
    archive = open_gallery(path)
    with archive.zip:
        return Counter(entry.label for entry in read_index(archive))


def check_target(path: Path) -> None:
    """Refuse to enrol into anything but a gallery or a new file, before long work."""
    if path.exists():
        count_classes(path)
    check_writable(path)


def enrol(path: Path, listing: Listing) -> int:
    """Add images, creating the gallery if need be. Returns how many their class did not have."""
    for label in dict.fromkeys(listing.labels):
        _check_label(label, path)
    old = read_gallery(path) if path.exists() else []
    kept = {(one.entry.label, one.entry.digest): one for one in old}
    before, size = len(kept), sum(len(one.png) for one in old)
    images = list(zip(listing.files, map(plain, listing.labels), strict=True))
    for new in in_threads(lambda image: Prototype.of(*image), images, "enrolling"):
        if kept.setdefault((new.entry.label, new.entry.digest), new) is new:
            size += len(new.png)
            check_size(path, size)
    write_gallery(path, list(kept.values()))
    return len(kept) - before


def remove(path: Path, labels: Sequence[str]) -> int:
    """Remove whole classes, or none if one is unknown. Returns how many prototypes went."""
    old, labels = read_gallery(path), [plain(label) for label in labels]
    known, unwanted = {one.entry.label for one in old}, set(labels)
    if unknown := [label for label in labels if label not in known]:
        raise InputError(f"{path}: has no class {unknown[0]!r}; nothing was removed")
    kept = [one for one in old if one.entry.label not in unwanted]
    write_gallery(path, kept)
    return len(old) - len(kept)


def shortlist(
    listing: Listing, per_class: int, how: str, model: AnyModel | None, seed: int
) -> Listing:
    """What ``select_prototypes`` would keep, but as the original images, not one model's input."""
    prototypes.check_selection(per_class, how, model, seed)
    if how == "template":
        shape = model.preprocessing if model else _own_shape(listing)
        if not isinstance(shape, Preprocessing):
            raise InputError("a template is a mean of images, but this model is of vectors")
        return _templates(listing, shape)
    if how == "cluster" and model is not None:
        kept = prototypes.medoid_indices(listing.load(model.preprocessing), per_class, model, seed)
    else:
        kept = prototypes.random_indices(listing.numbered()[0], per_class, seed)
    return listing.subset(kept)


def _templates(listing: Listing, preprocessing: Preprocessing) -> Listing:
    labels, classes = listing.numbered()
    means = []
    for indices in prototypes.members(labels):  # a class at a time, as these images may be large
        images = load_images(listing.subset(indices).files, preprocessing)
        means.append(ImageArray(prototypes.mean_image(images), f"mean of {len(images)}"))
    return Listing(listing.source, means, classes)


def _own_shape(listing: Listing) -> Preprocessing:
    """With no model to fit, a template keeps the images' usual size, and any colour."""
    return Preprocessing(*default_size(listing.sizes(), (limits.MIN_SIDE, limits.MAX_SIDE)), 3)


def _check_label(label: str, path: Path) -> None:
    if not label.strip():
        raise InputError(f"{path}: a class needs a name")
    if label.encode(errors="replace").decode() != label:
        raise InputError(f"{path}: the class name {label!r} is not valid Unicode")
