"""Labelled images: found on disk first, then loaded for one model's preprocessing."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .errors import InputError
from .images import ImageFile, Preprocessing, default_size
from .progress import track

# Enough images to find a typical shape.
SIZE_SAMPLE = 200


@dataclass(frozen=True)
class Dataset:
    """``images[i]``, called ``names[i]``, is of class ``classes[labels[i]]``."""

    images: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    names: tuple[str, ...]
    source: str = "the data"

    def __len__(self) -> int:
        return len(self.images)

    def subset(self, indices: np.ndarray) -> "Dataset":
        kept, labels = np.unique(self.labels[indices], return_inverse=True)
        classes = tuple(self.classes[label] for label in kept)
        names = tuple(self.names[index] for index in indices)
        return Dataset(self.images[indices], labels, classes, names, self.source)

    def digests(self) -> list[str]:
        """A short fingerprint of each image, by which a model knows what it was trained on."""
        return [
            hashlib.blake2s(image.tobytes(), digest_size=6).hexdigest() for image in self.images
        ]

    def need_two_classes(self) -> None:
        if len(self.classes) < 2:
            raise InputError(
                f"{self.source}: holds only the class {self.classes[0]!r}; two are needed"
            )


@dataclass(frozen=True)
class Listing:
    """Image files and their classes, not yet decoded."""

    source: Path
    files: Sequence[ImageFile]
    labels: Sequence[str]
    passed_over: int = 0

    def default_size(self) -> tuple[int, int]:
        step = -(-len(self.files) // SIZE_SAMPLE)
        return default_size([file.size() for file in self.files[::step]])

    def load(self, preprocessing: Preprocessing) -> Dataset:
        classes = tuple(dict.fromkeys(self.labels))
        index = {name: label for label, name in enumerate(classes)}
        labels = np.array([index[name] for name in self.labels])
        names = tuple(map(str, self.files))
        images = load_images(self.files, preprocessing)
        return Dataset(images, labels, classes, names, str(self.source))


def load_images(files: Sequence[ImageFile], preprocessing: Preprocessing) -> np.ndarray:
    images = np.empty((len(files), *preprocessing.shape), np.uint8)
    for index, file in enumerate(track(files, "reading images")):
        images[index] = file.load(preprocessing)
    return images


def list_images(root: Path) -> Listing:
    """Find the images in a folder that has one subfolder for each class."""
    if not root.is_dir():
        raise InputError(f"{root}: " + ("not a folder" if root.exists() else "no such folder"))
    files, labels, passed_over = [], [], 0
    for folder in _entries(root):
        if _hidden(folder) or not folder.is_dir():
            passed_over += 1
            continue
        found = [ImageFile(path) for path in _entries(folder)]
        images = [file for file in found if _plain(file.path) and file.is_image()]
        if not images:
            raise InputError(f"{folder}: this class has no images")
        files += images
        labels += [folder.name] * len(images)
        passed_over += len(found) - len(images)
    if not files:
        raise InputError(f"{root}: no images found; it needs a subfolder for each class")
    return Listing(root, files, labels, passed_over)


def _entries(folder: Path) -> Iterator[Path]:
    """In an order that letter case, file endings and the file system do not change."""

    def natural(path: Path) -> tuple[list[str], str]:
        parts = re.split(r"(\d+)", path.stem.casefold())
        return [part.zfill(20) if part.isdigit() else part for part in parts], path.name

    return iter(sorted(folder.iterdir(), key=natural))


def _hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("__MACOSX", "@eaDir")


def _plain(path: Path) -> bool:
    return path.is_file() and not _hidden(path)
