"""A zip, read like a folder without being unpacked.

``zipfile.Path`` scans the whole archive for each folder, too slow for thousands of classes.
"""

import io
import posixpath
import threading
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from . import limits
from .errors import InputError, check_range


class Archive:
    """An open zip, with an index of its files and folders."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files: dict[str, zipfile.ZipInfo] = {}
        self.folders: dict[str, set[str]] = defaultdict(set, {"": set()})
        self._lock = threading.Lock()
        try:
            self.zip = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError(f"{path}: damaged or cut short: {error}") from error
        self._check_size()
        for entry in self.zip.infolist():
            self._index(entry)

    @property
    def root(self) -> "ZipPath":
        return ZipPath(self, "")

    def read(self, name: str) -> bytes:
        place = ZipPath(self, name)
        if name not in self.files:
            raise InputError(f"{place}: no such file")
        entry = self.files[name]
        check_range(f"{place}: its size in bytes", entry.file_size, 0, limits.MAX_ZIPPED_FILE_BYTES)
        try:
            with self._lock, self.open(name) as stream:
                return stream.read(entry.file_size + 1)
        except InputError:
            raise
        except Exception as error:  # zipfile and zlib raise many types on damaged files
            raise InputError(f"{place}: damaged: {error}") from error

    def open(self, name: str) -> IO[bytes]:
        entry = self.files[name]
        if entry.flag_bits & 1:
            raise InputError(f"{self.path}: needs a password; unpack it first")
        # Only with these does zipfile stop at the size that the entry declares.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{self.path}: compressed other than by Deflate; unpack it first")
        return self.zip.open(entry)

    def _check_size(self) -> None:
        entries = self.zip.infolist()
        check_range(f"{self.path}: the number of files", len(entries), 0, limits.MAX_ZIP_ENTRIES)
        unpacked, packed = sum(entry.file_size for entry in entries), self.path.stat().st_size
        if unpacked > max(limits.FREE_UNPACKED_BYTES, limits.MAX_UNPACK_RATIO * packed):
            raise InputError(
                f"{self.path}: unpacks to {unpacked:,} bytes, "
                f"more than {limits.MAX_UNPACK_RATIO} times its size"
            )

    def _index(self, entry: zipfile.ZipInfo) -> None:
        name = entry.filename.replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".", "..")]
        check_range(f"{self.path}: the length of a name", len(name), 0, limits.MAX_NAME_LENGTH)
        check_range(f"{self.path}: the depth of a file", len(parts), 0, limits.MAX_FOLDER_DEPTH)
        for depth, part in enumerate(parts):
            self.folders["/".join(parts[:depth])].add(part)
        if name.endswith("/"):
            self.folders.setdefault("/".join(parts), set())
        else:
            self.files["/".join(parts)] = entry


@dataclass(frozen=True)
class ZipPath:
    """A place in an archive, with as much of ``Path`` as finding images needs."""

    archive: Archive
    at: str

    def __str__(self) -> str:
        return f"{self.archive.path}/{self.at}" if self.at else str(self.archive.path)

    def __truediv__(self, name: str) -> "ZipPath":
        at = posixpath.normpath(posixpath.join(self.at, name))
        return ZipPath(self.archive, "" if at == "." else at)

    @property
    def name(self) -> str:
        return posixpath.basename(self.at)

    @property
    def parent(self) -> "ZipPath":
        return ZipPath(self.archive, posixpath.dirname(self.at))

    def resolve(self) -> "ZipPath":
        return self

    def is_dir(self) -> bool:
        return self.at in self.archive.folders

    def is_file(self) -> bool:
        return self.at in self.archive.files

    def iterdir(self) -> Iterator["ZipPath"]:
        return (self / name for name in self.archive.folders[self.at])

    def open(self, mode: Literal["rb"]) -> IO[bytes]:
        return io.BytesIO(self.archive.read(self.at))


AnyPath = Path | ZipPath


def is_zip(path: Path) -> bool:
    """By its first bytes, so that one cut short is still known for what it was."""
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\3\4", b"PK\5\6")


def size_of(path: AnyPath) -> int:
    return path.stat().st_size if isinstance(path, Path) else path.archive.files[path.at].file_size
