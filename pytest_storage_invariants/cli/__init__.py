"""The `storage-invariants` command. Each subcommand is a module with an `add_parser`."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from ..core.errors import BadInput
from ..ledger.text.escaping import terminal_line

COMMANDS = ("probe", "init", "prune", "keep", "explain", "report", "page", "diff")
INTERRUPTED = 130
"""The exit status after Ctrl-C."""
_BROKEN_PIPE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # What follows `--` is for pytest, and argparse would take its first word for probe's adapter.
    end = arguments.index("--") if "--" in arguments and arguments[0] in ("probe", "keep") else len(arguments)
    options = _parser(arguments).parse_args(arguments[:end])
    options.after_dashes = list(arguments[end + 1 :])
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not cost the user the verdict.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(options.run(options))
    except BadInput as error:
        for line in str(error).split("\n"):
            print(terminal_line(f"error: {line}"), file=sys.stderr)
        return 2
    except BrokenPipeError:  # As after `| head`. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="storage-invariants",
        description="Declare what must hold of your storage, prove it, and gate on the proof.",
        epilog="Exit status: 0 when the gate holds, 1 when it does not, 2 for bad input.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Some commands import the harness, so when one is named, the others are not loaded.
    if arguments and arguments[0] in COMMANDS:
        names: Sequence[str] = arguments[:1]
    else:
        names = COMMANDS
        parser.add_argument("--version", action="version", version=f"%(prog)s {_version()}")
    for name in names:
        import_module(f"{__name__}.{name}").add_parser(commands)
    return parser


def _version() -> str:
    from importlib import metadata

    try:
        return metadata.version("pytest-storage-invariants")
    except metadata.PackageNotFoundError:
        return "(not installed, so the version is unknown)"
