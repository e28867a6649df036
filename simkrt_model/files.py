"""Writing files whole or not at all, and naming those that cannot be read."""

import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_dir

from .errors import InputError


def cache_folder() -> Path:
    """Where results that can be made again are kept."""
    return Path(os.environ.get("SIMKRT_CACHE") or user_cache_dir("simkrt")).absolute()


@contextmanager
def naming_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename or path}: cannot read: {error.strerror}") from error


def write_whole(path: Path, content: bytes) -> None:
    """Replace ``path`` in one step, so that Ctrl-C or a full disk leaves the old file as it was."""
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes]) -> None:
    """``write_whole`` for files that belong together: none is replaced until all are written."""
    for path in contents:
        check_writable(path)
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}.part") for path in contents}
    new = {path for path in contents if not os.path.lexists(path)}
    try:
        with ExitStack() as undo:
            for path, draft in drafts.items():
                _make_folders(path.parent, undo)
                undo.callback(_quietly, draft.unlink)
                draft.write_bytes(contents[path])
            with _interrupts_deferred():
                # Only a new name can need space, so those go first, while all can be undone.
                for path in sorted(drafts, key=new.__contains__, reverse=True):
                    drafts[path].replace(path)
                    if path in new:
                        undo.callback(_quietly, path.unlink)
                undo.pop_all()
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error


def _make_folders(folder: Path, undo: ExitStack) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            undo.callback(_quietly, each.rmdir)
            each.mkdir(exist_ok=True)


def _quietly(remove: Callable[[], None]) -> None:
    """A failure to tidy up must not hide the failure that called for it."""
    with suppress(OSError):
        remove()


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """Ctrl-C takes effect once this block has ended."""
    previous = signal.getsignal(signal.SIGINT)
    if previous is None or threading.current_thread() is not threading.main_thread():
        yield  # Python interrupts only its main thread
        return
    caught: list[int] = []
    signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if caught:
            signal.raise_signal(signal.SIGINT)


def check_writable(path: Path, *inputs: Path | None) -> None:
    """Refuse an output file before long work, not after it."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: cannot write: it exists and is not a plain file")
    if path.exists() and any(other and other.exists() and other.samefile(path) for other in inputs):
        raise InputError(f"{path}: cannot write over an input")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write: {folder} is not a writable folder")
