"""What `probe` and `init` share: choosing the checks, running them on an adapter, and the summary."""

from __future__ import annotations

import argparse
import collections
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ..adapter.run.probing import Interrupted, Probe, probe
from ..adapter.run.runner import Adapter
from ..checks.catalog import ADAPTER_CHECKS
from ..core.assumptions import Assumption
from ..core.errors import BadInput
from ..ledger.gate.invocation import Invocation
from ..ledger.registry.loader import ADAPTER_PATTERN
from ..ledger.text.escaping import terminal_line
from ..ledger.text.spelling import quoted
from ..system.process.cutoff import Cutoff
from .assuming import add_assume_option
from .explain import known_check
from .permission_flags import permission_arguments
from .progress import progress
from .stopping import seconds_of

_ORDER = ("not_applicable", "covered", "failing", "inconclusive")
"""What needs attention comes last, where the terminal leaves it in sight."""


def add_check_options(parser: argparse.ArgumentParser) -> None:
    text = "run only this check; repeatable"
    parser.add_argument("--only", action="append", default=[], metavar="ID", help=text)
    text = "run the optional checks too, all of which need an adapter"
    parser.add_argument("--all", action="store_true", help=text)
    add_assume_option(parser)
    text = (
        "the longest that one adapter call may take (default: 30s), or that a call into a source may idle "
        "after its fault is lifted (default: 5s)"
    )
    parser.add_argument("--timeout", metavar="DURATION", help=text)


def chosen_checks(options: argparse.Namespace) -> list[str]:
    named = [known_check(check_id).id for check_id in dict.fromkeys(options.only)]
    for check_id in set(named) - ADAPTER_CHECKS.keys():
        raise BadInput(f"{check_id} works through your tests. Give it --source, and no adapter.")
    return named or [check.id for check in ADAPTER_CHECKS.values() if options.all or not check.optional]


def print_left_out(options: argparse.Namespace) -> None:
    if not (options.only or options.all):
        print("\nOptional checks, which run with --all or --only ID:")
        for check in ADAPTER_CHECKS.values():
            if check.optional and not check.misfit_under(options.assume):
                print(f"  {check.id}: {check.claim}")


def invocation_of(options: argparse.Namespace) -> Invocation:
    """Return how to repeat the checks with `probe`."""
    words = [options.adapter] if options.adapter else []
    words += [word for name in options.source for word in ("--source", name)]
    words += ["--since", options.since] if options.since else []
    words += permission_arguments(options)
    words += [word for name in dict.fromkeys(options.assume) for word in ("--assume", name)]
    words += ["--timeout", options.timeout] if options.timeout else []
    words += ["--", *options.after_dashes] if options.after_dashes else []
    return Invocation(probe=tuple(words))


def adapter_of(adapter: str, root: Path, timeout: str | None, assume: Sequence[Assumption]) -> Adapter:
    source = adapter.rpartition(":")[0]
    if not re.fullmatch(ADAPTER_PATTERN, adapter):
        raise BadInput(
            f"{quoted(adapter)} is no adapter. Write path/to/file.py:Name or package.module:Name, "
            "or put --source before it to judge that code through your tests."
        )
    if source.endswith(".py") and not (root / source).is_file():
        raise BadInput(f"{source}: no such file. Give the adapter's path from the current folder.")
    return Adapter(adapter, root, seconds_of(timeout), assume=tuple(assume))


def probe_with_progress(
    adapter: Adapter,
    check_ids: Sequence[str],
    cutoff: Cutoff | None = None,
    on_verdict: Callable[[Probe], object] = lambda _: None,
) -> Probe:
    """If the run is interrupted, return the checks that had finished."""
    try:
        with progress() as show:
            show(f"Opening {adapter.name}")
            return probe(adapter, check_ids, show, cutoff, on_verdict)
    except Interrupted as interruption:
        return interruption.finished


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
    if result.late_imports:
        print("\nEvery opening of the store imports these packages anew. The checks run faster if the")
        print(terminal_line(f"adapter's module starts with: import {', '.join(result.late_imports)}"))
