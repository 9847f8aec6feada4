"""`storage-invariants probe`: run every check that fits a source or an adapter, with no registry."""

from __future__ import annotations

import argparse
import collections
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from ..errors import BadInput
from ..harness.catalog import CATALOG
from ..harness.probing import Probe, probe
from ..harness.runner import Adapter
from ..harness.suite.checks import verdict_of
from ..harness.suite.runner import Source
from ..ledger.registry.loader import ADAPTER_PATTERN
from ..ledger.render.escaping import terminal_line, terminal_text
from ..ledger.text.quantities import QUANTITIES
from ..ledger.text.spelling import quoted
from ..verdict import Tried, Verdict
from .causes import RED, causes_in_adapter, causes_in_source, print_causes
from .explain import known_check
from .gating import Commands
from .progress import progress
from .sites import print_sites_tried, source_checks, try_sites

_SITE_KEYS = ("site", "status", "reason", "where", "entry_points", "test")
_ORDER = ("not_applicable", "covered", *RED)
"""What needs attention comes last, where the terminal leaves it in sight."""


def add_parser(commands: Commands) -> None:
    text = "find storage bugs through your own tests, or through an adapter, with no registry"
    epilog = "Without an adapter, it runs your tests several times. Arguments after -- go to pytest."
    parser = commands.add_parser("probe", help=text, description=text, epilog=epilog)
    text = "path/to/file.py:Name or package.module:Name"
    parser.add_argument("adapter", nargs="?", metavar="ADAPTER", help=text)
    text = "a path or an importable name to judge; repeatable (default: the project's own code)"
    parser.add_argument("--source", action="append", default=[], metavar="SOURCE", help=text)
    text = "try only this function of the source, as path:qualified.name; repeatable"
    parser.add_argument("--site", action="append", default=[], metavar="SITE", help=text)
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
    text = "the longest that one adapter call may take (default: 30s), or a call into a source may hang (5s)"
    parser.add_argument("--timeout", metavar="DURATION", help=text)


def run(options: argparse.Namespace) -> int:
    after_dashes = options.after_dashes
    # `probe -- ADAPTER` is argparse's way to give an adapter whose path starts with a dash.
    if not (options.adapter or options.source) and len(after_dashes) == 1 and _is_adapter(after_dashes[0]):
        options.adapter, after_dashes = after_dashes[0], []
    if options.adapter is None:
        verdicts = _probe_source(options, after_dashes)
    elif options.source or options.site or after_dashes:
        raise BadInput(
            f"{quoted(options.adapter)} is taken for an adapter, which goes with no --source, --site or "
            "arguments for pytest. Repeat --source for each source, and put pytest's arguments after `--`."
        )
    else:
        verdicts = _probe_adapter(options)
    return int(any(verdict.status in RED for verdict in verdicts.values()))


def _is_adapter(word: str) -> bool:
    return bool(re.fullmatch(r"[^:]+\.py:\w+|[\w.]+:\w+", word))


def _probe_adapter(options: argparse.Namespace) -> Mapping[str, Verdict]:
    check_ids = chosen_checks(options)
    adapter = adapter_of(options.adapter, Path.cwd(), options.timeout)
    result = probe_with_progress(adapter, check_ids)
    if options.json:
        print(json.dumps({id: _plain(verdict) for id, verdict in result.verdicts.items()}, indent=2))
    elif result.unusable:
        print(terminal_text(f"inconclusive: {result.unusable.describe()}"))
    else:
        causes = causes_in_adapter(result.verdicts, result.places)
        print_causes(causes, [options.adapter], _timeout_flag(options))
        print_summary(result)
        print_left_out(options)
    return result.verdicts


def _probe_source(options: argparse.Namespace, pytest_args: Sequence[str]) -> Mapping[str, Verdict]:
    check_ids = source_checks(options.only)
    source = Source(tuple(options.source), Path.cwd(), tuple(pytest_args), None, seconds_of(options.timeout))
    sites = try_sites(source, check_ids, options.site)
    verdicts = {check_id: verdict_of(check_id, sites[check_id]) for check_id in check_ids}
    if options.json:
        plain = {
            id: {**_plain(each), "sites": [{key: getattr(s, key) for key in _SITE_KEYS} for s in sites[id]]}
            for id, each in verdicts.items()
        }
        print(json.dumps(plain, indent=2))
    else:
        named = [word for name in options.source for word in ("--source", name)]
        last = [*_timeout_flag(options), *(["--", *pytest_args] if pytest_args else [])]
        print_causes(causes_in_source(sites), named, last)
        print_summary(Probe(verdicts))
        print_sites_tried(sites)
    return verdicts


def _timeout_flag(options: argparse.Namespace) -> list[str]:
    return ["--timeout", options.timeout] if options.timeout else []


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
        raise BadInput(
            f"{quoted(adapter)} is no adapter. Write path/to/file.py:Name or package.module:Name, "
            "or put --source before it to judge that code through your tests."
        )
    if source.endswith(".py") and not (root / source).is_file():
        raise BadInput(f"{source}: no such file. Give the adapter's path from the current folder.")
    return Adapter(adapter, root, seconds_of(timeout))


def seconds_of(timeout: str | None) -> float | None:
    seconds = None if timeout is None else QUANTITIES["duration"].parse(timeout)
    if timeout is not None and not seconds:
        raise BadInput(f"--timeout is {quoted(timeout)}. Give {QUANTITIES['duration'].example}.")
    return seconds


def probe_with_progress(adapter: Adapter, check_ids: Sequence[str]) -> Probe:
    with progress() as show:
        show(f"Opening {adapter.name}")
        return probe(adapter, check_ids, show)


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
