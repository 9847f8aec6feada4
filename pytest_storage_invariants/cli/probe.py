"""`storage-invariants probe`: run every check that fits an adapter, with no registry."""

from __future__ import annotations

import argparse
import collections
import json
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ..errors import BadInput
from ..harness.catalog import CATALOG
from ..harness.probing import Probe, probe
from ..harness.runner import Adapter
from ..ledger.registry.loader import ADAPTER_PATTERN
from ..ledger.render.escaping import terminal_line, terminal_text
from ..ledger.text.quantities import QUANTITIES
from ..ledger.text.spelling import quoted
from ..verdict import Tried, Verdict
from .explain import known_check
from .gating import Commands

_RED = ("failing", "inconclusive")
_ORDER = ("not_applicable", "covered", *_RED)
"""What needs attention comes last, where the terminal leaves it in sight."""


def add_parser(commands: Commands) -> None:
    text = "run every built-in check that fits an adapter, with no registry"
    parser = commands.add_parser("probe", help=text, description=text)
    parser.add_argument("adapter", metavar="ADAPTER", help="path/to/file.py:Name or package.module:Name")
    parser.add_argument(
        "--only", action="append", default=[], metavar="ID", help="run this check; repeatable"
    )
    parser.add_argument("--json", action="store_true", help="print each check's status and reason as JSON")
    add_all_option(parser)
    add_timeout_option(parser)
    parser.set_defaults(run=run)


def add_all_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--all", action="store_true", help="run the optional checks too")


def chosen_checks(options: argparse.Namespace) -> list[str]:
    named = [known_check(check_id).id for check_id in dict.fromkeys(options.only)]
    return named or [check.id for check in CATALOG.values() if options.all or not check.optional]


def print_left_out(options: argparse.Namespace) -> None:
    if not (options.only or options.all):
        print("\nOptional checks, which run with --all or --only ID:")
        print("\n".join(f"  {check.id}: {check.claim}" for check in CATALOG.values() if check.optional))


def add_timeout_option(parser: argparse.ArgumentParser) -> None:
    text = "the longest that one adapter call may take (default: 30s)"
    parser.add_argument("--timeout", metavar="DURATION", help=text)


def run(options: argparse.Namespace) -> int:
    check_ids = chosen_checks(options)
    result = probe_with_progress(adapter_of(options.adapter, Path.cwd(), options.timeout), check_ids)
    if options.json:
        verdicts = result.verdicts.items()
        print(json.dumps({id: _plain(verdict) for id, verdict in verdicts}, indent=2))
    elif result.unusable:
        print(terminal_text(f"inconclusive: {result.unusable.describe()}"))
    else:
        _print_findings(result, options)
        print_summary(result)
        print_left_out(options)
    return int(any(verdict.status in _RED for verdict in result.verdicts.values()))


def _plain(verdict: Verdict) -> dict[str, object]:
    """`where` and `tried` are there only when they say something."""
    plain: dict[str, object] = {"status": verdict.status, "reason": verdict.reason}
    if verdict.where:
        plain["where"] = verdict.where
    if verdict.tried != Tried():
        plain["tried"] = asdict(verdict.tried)
    return plain


def adapter_of(adapter: str, root: Path, timeout: str | None) -> Adapter:
    source = adapter.rpartition(":")[0]
    if not re.fullmatch(ADAPTER_PATTERN, adapter):
        raise BadInput(f"{quoted(adapter)} is no adapter. Write path/to/file.py:Name or package.module:Name.")
    if source.endswith(".py") and not (root / source).is_file():
        raise BadInput(f"{source}: no such file. Give the adapter's path from the current folder.")
    seconds = None if timeout is None else QUANTITIES["duration"].parse(timeout)
    if timeout is not None and not seconds:
        raise BadInput(f"--timeout is {quoted(timeout)}. Give {QUANTITIES['duration'].example}.")
    return Adapter(adapter, root, seconds)


def probe_with_progress(adapter: Adapter, check_ids: Sequence[str]) -> Probe:
    """Progress goes to standard error: one changing line on a terminal, a line for each step elsewhere."""

    def show(line: str) -> None:
        if sys.stderr.isatty():
            sys.stderr.write(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}")
        elif line:
            sys.stderr.write(f"{line}\n")
        sys.stderr.flush()

    try:
        show(terminal_line(f"Opening {adapter.name}"))
        return probe(adapter, check_ids, show)
    finally:
        show("")


def print_summary(result: Probe) -> None:
    width = max(map(len, result.verdicts))
    for check_id, verdict in sorted(result.verdicts.items(), key=lambda item: _ORDER.index(item[1].status)):
        why = verdict.reason if verdict.status == "not_applicable" else ""
        print(terminal_line(f"{verdict.status:<14}  {check_id:<{width}}  {why}".rstrip()))
    counts = collections.Counter(verdict.status for verdict in result.verdicts.values())
    print(f"\n{', '.join(f'{count} {status}' for status, count in sorted(counts.items()))}")
    if result.unlocks:
        print("\nMore operations on the adapter would unlock more checks:")
        for operations, check_ids in result.unlocks.items():
            print(f"  {operations}: {', '.join(check_ids)}")


def _print_findings(result: Probe, options: argparse.Namespace) -> None:
    timeout = ["--timeout", options.timeout] if options.timeout else []
    for check_id, verdict in result.verdicts.items():
        if verdict.status in _RED:
            again = shlex.join(["storage-invariants", "probe", options.adapter, "--only", check_id, *timeout])
            heading = f"=== {check_id}: {verdict.status} ==="
            print(terminal_text(f"{heading}\n{verdict.describe()}\n\nTo repeat it: {again}\n"))
