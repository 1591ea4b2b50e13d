"""The `featpick` command.

Each subcommand's module has `register(commands)`, which adds its parser and sets `handle`. Modules
import the product inside their handlers, so that `--help` answers at once.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from featpick import __version__
from featpick.cli import db, features, inspect, keys, models, run, serve, worker
from featpick.services.common.errors import FeatpickError, kind_of, places


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"featpick: {message}. See `{self.prog} --help`.\n")


def _accept_any_text() -> None:
    """Windows encodes redirected output in a code page that lacks `≥` and most alphabets."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def main(argv: Sequence[str] | None = None) -> int:
    _accept_any_text()
    parser = _Parser(
        prog="featpick",
        description="Find the few clinical variables worth collecting, and test them against the "
        "clinicians' list.",
    )
    parser.add_argument("--version", action="version", version=f"featpick {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command")
    for module in (run, inspect, features, models, serve, worker, keys, db):
        module.register(commands)
    args, unknown = parser.parse_known_args(argv)
    if unknown:
        commands.choices.get(args.command, parser).error(f"unexpected {' '.join(unknown)!r}")
    if not args.command:
        parser.print_help(sys.stderr)
        return 2
    try:
        args.handle(args)
        sys.stdout.flush()
    except FeatpickError as error:
        print(f"featpick: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # a traceback would show its message, which may quote a cell
        cause = "ran out of memory" if kind_of(error) == "MemoryError" else kind_of(error)
        print(f"featpick: failed unexpectedly ({cause}) at", *places(error), file=sys.stderr)
        return 1
    return 0
