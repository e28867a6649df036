"""The ``simkrt`` command."""

import logging
import re
import sys
from typing import Any

import click

from simkrt_model import progress
from simkrt_model.errors import InputError, SimKRTError

from ..__main__ import INTERRUPTED
from . import (
    demo,
    estimate,
    evaluation,
    explore,
    gallery,
    hardware,
    inspection,
    precision,
    simulation,
    training,
    verification,
)

MAX_MESSAGE = 1_000


class _Notes(logging.Handler):
    """Sends the library's notes and warnings to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


class _Program(click.Group):
    """Turns every failure that a user can mend into one line and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        for package in ("simkrt_model", "simkrt_hw"):
            logging.getLogger(package).handlers = [_Notes()]
            logging.getLogger(package).setLevel(logging.INFO)
        token = progress.shown.set(True)
        try:
            return super().invoke(ctx)
        except (Exception, KeyboardInterrupt) as error:
            if (failure := _explain(error)) is None:
                raise
        finally:
            progress.shown.reset(token)
        message, status = failure
        click.echo(f"error: {message}", err=True)
        sys.exit(status)


def _explain(error: BaseException) -> tuple[str, int] | None:
    """The message and the exit status; None for a bug, and for what click deals with."""
    if _interrupted(error):
        return "interrupted", INTERRUPTED
    if isinstance(error, InputError):
        return _one_line(str(error)), error.exit_status
    if isinstance(error, SimKRTError):
        return str(error), error.exit_status
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        return _one_line(f"{error.filename or 'a file'}: {error.strerror or error}"), 2
    if isinstance(error, MemoryError):
        return "out of memory; use fewer or smaller images", 2
    return None


def _interrupted(error: BaseException | None) -> bool:
    """Compiled code and imports turn Ctrl-C into errors of their own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _one_line(message: str) -> str:
    """A message may quote a damaged file, at any length and with any control codes."""
    if len(message) > MAX_MESSAGE:
        message = f"{message[: MAX_MESSAGE // 2]} ... {message[-MAX_MESSAGE // 2 :]}"
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda code: repr(code[0])[1:-1], message)


@click.group(
    cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="simkrt")
def main() -> None:
    """From a folder of labelled images to a verified FPGA design that recognises them."""


for module in (
    demo,
    simulation,
    training,
    evaluation,
    gallery,
    verification,
    inspection,
    precision,
    estimate,
    hardware,
    explore,
):
    for command in module.COMMANDS:
        main.add_command(command)
