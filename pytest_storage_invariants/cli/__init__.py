"""The `storage-invariants` command. Each subcommand is a module with an `add_parser`."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence

from ..errors import BadInput
from ..ledger.render.escaping import terminal_line
from . import diff, explain, init, page, probe, report

COMMANDS = (probe, init, explain, report, page, diff)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="storage-invariants",
        description="Declare what must hold of your storage, prove it, and gate on the proof.",
        epilog="Exit status: 0 when the gate holds, 1 when it does not, 2 for bad input.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_parser(commands)
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not cost the user the verdict.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(options.run(options))
    except BadInput as error:
        for line in str(error).split("\n"):
            print(terminal_line(f"error: {line}"), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
