"""Writing a file whole or not at all."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from platformdirs import user_cache_dir

from .errors import InputError


def cache_folder() -> Path:
    """Where results that can be made again are kept."""
    return Path(os.environ.get("SIMKRT_CACHE") or user_cache_dir("simkrt")).absolute()


def write_whole(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, so that Ctrl-C or a full disk leaves the old file as it was."""
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """``write_whole`` for files that belong together: none is replaced until all are written."""
    for path in contents:
        check_writable(path)
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    try:
        with ExitStack() as cleanup:
            for path, draft in drafts.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                cleanup.callback(draft.unlink, missing_ok=True)
                draft.write_bytes(contents[path])
            for path, draft in drafts.items():
                draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error


def check_writable(path: Path, *inputs: Path | None) -> None:
    """Refuse an output file before long work, not after it."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: cannot write: it exists and is not a plain file")
    if path.exists() and any(other and other.exists() and other.samefile(path) for other in inputs):
        raise InputError(f"{path}: cannot write over an input")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write: {folder} is not a writable folder")
