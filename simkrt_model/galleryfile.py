"""The gallery file: a zip of PNG images, with an index in JSON. Loading one never runs code."""

import hashlib
import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from . import limits
from .archive import Archive, ZipPath, is_zip
from .dataset import Listing
from .errors import InputError, check_range
from .files import naming_os_errors, write_whole
from .images import ImageFile, ImageSource

FORMAT = "simkrt-gallery"
VERSION = 1
INDEX = "simkrt-gallery.json"
# Parsing takes many times the index's size, so a small file must not unpack to a large one.
# Galleries are written uncompressed; this leaves room for one that was zipped again.
FREE_INDEX_BYTES = 1 << 20
MAX_INDEX_RATIO = 4


class _Header(BaseModel):
    format: str
    version: int


class Entry(BaseModel):
    """A prototype's class, the name of the image it came from, and a hash of its pixels."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: Annotated[str, Field(min_length=1)]
    name: str
    digest: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]

    @property
    def member(self) -> str:
        return f"{self.digest}.png"


class _Index(_Header):
    model_config = ConfigDict(extra="forbid")

    prototypes: Annotated[list[Entry], Field(max_length=limits.MAX_IMAGES, fail_fast=True)]


@dataclass(frozen=True)
class Prototype:
    entry: Entry
    png: bytes

    @classmethod
    def of(cls, image: ImageSource, label: str) -> "Prototype":
        pixels = np.asarray(image.picture())
        if pixels.ndim == 3 and (pixels == pixels[..., :1]).all():
            pixels = pixels[..., 0]
        digest = hashlib.blake2s(str(pixels.shape).encode() + pixels.tobytes(), digest_size=16)
        png = io.BytesIO()
        Image.fromarray(pixels).save(png, "PNG", compress_level=1)
        name = Path(str(image)).name.encode(errors="replace").decode()
        return cls(Entry(label=label, name=name, digest=digest.hexdigest()), png.getvalue())


@dataclass(frozen=True)
class _Stored(ImageFile):
    name: str = ""

    formats = ("PNG",)

    def __str__(self) -> str:
        return self.name

    @property
    def file_name(self) -> str:
        return Path(self.name).name


def open_gallery(path: Path) -> Archive:
    with naming_os_errors(path):
        if not path.exists():
            raise InputError(f"{path}: no such gallery")
        if not (path.is_file() and is_zip(path) and INDEX in (archive := Archive(path)).files):
            raise InputError(f"{path}: not a SimKRT gallery file")
    return archive


def check_size(path: Path, size: int) -> None:
    check_range(f"{path}: its size in bytes", size, 0, limits.MAX_GALLERY_BYTES)


def read_index(archive: Archive) -> list[Entry]:
    path = archive.path
    check_size(path, sum(entry.file_size for entry in archive.files.values()))
    most = max(FREE_INDEX_BYTES, MAX_INDEX_RATIO * path.stat().st_size)
    check_range(f"{path}: its index in bytes", archive.files[INDEX].file_size, 0, most)
    content = archive.read(INDEX)
    try:
        _check_header(_Header.model_validate_json(content), path)
        entries = _Index.model_validate_json(content).prototypes
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or INDEX
        raise InputError(f"{path}: damaged gallery: {place}: {first['msg']}") from error
    for entry in entries:
        if entry.member not in archive.files:
            raise InputError(f"{path}: damaged gallery: the pixels of {entry.name} are missing")
    return entries


def _check_header(header: _Header, path: Path) -> None:
    if header.format != FORMAT:
        raise InputError(f"{path}: not a SimKRT gallery file")
    if header.version < 1:
        raise InputError(f"{path}: damaged gallery: there is no format {header.version}")
    if header.version > VERSION:
        raise InputError(
            f"{path}: gallery format {header.version}, but this release reads up to {VERSION}; "
            "upgrade SimKRT"
        )


def list_gallery(archive: Archive) -> Listing:
    entries, path = read_index(archive), archive.path
    if not entries:
        raise InputError(f"{path}: this gallery is empty")
    files = [
        _Stored(ZipPath(archive, entry.member), name=f"{path}/{entry.label}/{entry.name}")
        for entry in entries
    ]
    return Listing(path, files, [entry.label for entry in entries])


def read_gallery(path: Path) -> list[Prototype]:
    archive = open_gallery(path)
    with archive.zip:  # Windows cannot replace a file that is open
        entries = read_index(archive)
        pngs = {member: archive.read(member) for member in {entry.member for entry in entries}}
    return [Prototype(entry, pngs[entry.member]) for entry in entries]


def write_gallery(path: Path, prototypes: Sequence[Prototype]) -> None:
    """Write whole or not at all. The same prototypes always give the same bytes."""
    check_range(f"{path}: the number of prototypes", len(prototypes), 0, limits.MAX_IMAGES)
    index = _Index(format=FORMAT, version=VERSION, prototypes=[one.entry for one in prototypes])
    members = {INDEX: index.model_dump_json().encode()}
    members |= {one.entry.member: one.png for one in prototypes}
    check_size(path, sum(map(len, members.values())))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member)
    write_whole(path, content.getvalue())
