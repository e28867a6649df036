"""The ``simkrt`` command's entry point."""

import sys

INTERRUPTED = 130


def main() -> None:
    """Loading the command line takes a second, in which Ctrl-C should give no traceback either."""
    try:
        from .cli import main as command
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        sys.exit(INTERRUPTED)
    command(prog_name="simkrt")


if __name__ == "__main__":
    main()
