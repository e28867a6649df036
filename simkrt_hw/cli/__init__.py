"""The ``simkrt`` command."""

import logging
import sys
from typing import Any

import click

from simkrt_model import progress
from simkrt_model.errors import SimKRTError

from . import estimate, evaluation, gallery, hardware, inspection, precision, training, verification

INTERRUPTED = 130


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
        except SimKRTError as error:
            message, status = str(error), error.exit_status
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            message, status = f"{error.filename or 'a file'}: {error.strerror}", 2
        except MemoryError:
            message, status = "out of memory; use fewer or smaller images", 2
        except KeyboardInterrupt:
            message, status = "interrupted", INTERRUPTED
        finally:
            progress.shown.reset(token)
        click.echo(f"error: {message}", err=True)
        sys.exit(status)


@click.group(
    cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(package_name="simkrt")
def main() -> None:
    """From a folder of labelled images to a verified FPGA design that recognises them."""


for module in (
    training,
    evaluation,
    gallery,
    verification,
    inspection,
    precision,
    estimate,
    hardware,
):
    for command in module.COMMANDS:
        main.add_command(command)
