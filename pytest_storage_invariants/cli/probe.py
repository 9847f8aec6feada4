"""`storage-invariants probe`: run every check that fits a source or an adapter, with no registry."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from ..errors import BadInput
from ..harness.probing import Probe
from ..harness.suite.checks import verdict_of
from ..harness.suite.runner import Source
from ..ledger.render.escaping import terminal_text
from ..ledger.text.spelling import quoted
from ..verdict import Tried, Verdict
from .causes import RED, causes_in_adapter, causes_in_source, print_causes
from .checking import (
    adapter_of,
    add_check_options,
    chosen_checks,
    print_left_out,
    print_summary,
    probe_with_progress,
    seconds_of,
)
from .gating import Commands
from .sites import print_sites_tried, source_checks, try_sites

_SITE_KEYS = ("site", "status", "reason", "where", "entry_points", "test")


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
    add_check_options(parser)
    parser.add_argument("--json", action="store_true", help="print each check's status and reason as JSON")
    parser.set_defaults(run=run)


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
