"""The `featpick` command.

Each subcommand's module has `register(commands)`, which adds its parser and sets `handle`. Modules
import the product inside their handlers, so that `--help` answers at once.
"""

import argparse
import sys
from collections.abc import Sequence

from featpick import __version__
from featpick.cli import db, inspect, keys, run, serve, worker
from featpick.services.errors import FeatpickError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="featpick",
        description="Find the few clinical variables worth collecting, and test them against the "
        "clinicians' list.",
    )
    parser.add_argument("--version", action="version", version=f"featpick {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (run, inspect, serve, worker, keys, db):
        module.register(commands)
    args = parser.parse_args(argv)
    try:
        args.handle(args)
    except FeatpickError as error:
        print(f"featpick: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:  # a traceback would show its message, which may quote a cell
        from featpick.services.logs import places

        cause = "ran out of memory" if isinstance(error, MemoryError) else type(error).__name__
        print(f"featpick: failed unexpectedly ({cause}) at", *places(error), file=sys.stderr)
        return 1
    return 0
