"""`storage-invariants probe`: run every check that fits a source or an adapter, with no registry."""

from __future__ import annotations

import argparse
import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from ..adapter.run.probing import Probe
from ..checks.catalog import CHECKS
from ..core.errors import BadInput
from ..core.merge import verdict_of
from ..core.verdict import SiteVerdict, Tried, Verdict
from ..core.wording import counted
from ..engine.probe import StoppedEarly
from ..engine.upgrades.opening import UPGRADE_ID
from ..ledger.gate.probe_report import is_red
from ..ledger.text.escaping import terminal_line, terminal_text
from ..ledger.text.spelling import quoted
from .adapter_causes import doubts, failures
from .assuming import refuse_ruled_out, ruled_out
from .causes import print_causes, print_list
from .checking import (
    adapter_of,
    add_check_options,
    chosen_checks,
    invocation_of,
    print_left_out,
    print_summary,
    probe_with_progress,
)
from .gating import Commands
from .permission_flags import add_permission_flags, permission_arguments, source_of
from .probe_reports import add_report_options, report_paths, write_probe_reports
from .progress import warn
from .releases import TaggedReleases
from .site_summary import print_summary_of_sites
from .sites import source_checks, try_sites
from .stopping import Stopping, add_budget_option, seconds_of

_SITE_KEYS = ("site", "status", "reason", "where", "entry_points", "test")


def add_parser(commands: Commands) -> None:
    text = "find storage bugs through your own tests, or through an adapter, with no registry"
    epilog = "Without an adapter, it runs your tests several times. Arguments after -- go to pytest."
    parser = commands.add_parser("probe", help=text, description=text, epilog=epilog)
    text = "an adapter to check in place of a source, as path/to/file.py:Name or package.module:Name"
    parser.add_argument("adapter", nargs="?", metavar="ADAPTER", help=text)
    text = (
        "a path or an importable name to judge; repeatable (default: the project's own code, without its "
        "tests)"
    )
    parser.add_argument("--source", action="append", default=[], metavar="SOURCE", help=text)
    text = "try only this function of the source, as path:qualified.name; repeatable"
    parser.add_argument("--site", action="append", default=[], metavar="SITE", help=text)
    text = (
        "open the stores that the source's tests fill at this git commit, and at each later tag whose "
        "schema differs (default: those of the newest such tag)"
    )
    parser.add_argument("--since", metavar="REF", help=text)
    text = "neither reuse the results of earlier runs on a source, nor keep this run's"
    parser.add_argument("--no-cache", action="store_true", help=text)
    add_permission_flags(parser)
    add_check_options(parser)
    add_budget_option(parser)
    add_report_options(parser)
    text = "print a JSON object with each check's status and reason, and its sites in a source"
    parser.add_argument("--json", action="store_true", help=text)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    reports = report_paths(options)
    refuse_ruled_out(options.only, options.assume)
    stopping = Stopping(options.budget)
    for_a_source = (
        options.source,
        options.site,
        options.since,
        permission_arguments(options),
        options.after_dashes,
    )
    if options.adapter is not None and any(for_a_source):
        raise BadInput(
            f"{quoted(options.adapter)} is taken for an adapter, which goes with no --source, --site, "
            "--since, --writable, --reachable, --unconfined or arguments for pytest. "
            "Repeat --source for each source, and put pytest's arguments after `--`."
        )
    with stopping.on_signals():
        verdicts = (_probe_source if options.adapter is None else _probe_adapter)(options, stopping)
    if reports:
        write_probe_reports(reports, options, verdicts)
    return stopping.exit_status(any(map(is_red, verdicts.values())))


def _probe_adapter(options: argparse.Namespace, stopping: Stopping) -> Mapping[str, Verdict]:
    check_ids = chosen_checks(options)
    adapter = adapter_of(options.adapter, Path.cwd(), options.timeout, options.assume)
    invocation = invocation_of(options)
    told: set[str] = set()

    def tell(so_far: Probe) -> None:
        for check_id, verdict in so_far.verdicts.items():
            if verdict.status == "failing" and check_id not in told:
                told.add(check_id)
                at = f" at {verdict.where}" if verdict.where else ""
                warn(f"Found{at}, {verdict.harm}: {verdict.reason}  [{check_id}]")

    result = probe_with_progress(adapter, check_ids, stopping, tell)
    verdicts = {id: result.verdicts.get(id, stopping.untried) for id in check_ids}
    if options.json:
        print(json.dumps({id: _plain(verdict) for id, verdict in verdicts.items()}, indent=2))
    elif result.unusable:
        print(terminal_text(f"inconclusive: {result.unusable.describe()}"))
    else:
        found = failures(result.verdicts, result.lacks_wal)
        print_causes([*found, *doubts(result.verdicts)], invocation)
        if result.verdicts:
            print_summary(result)
            print_left_out(options)
            print_list(found)
        if left := [id for id in check_ids if id not in result.verdicts]:
            print(f"\n{counted(len(left), 'check')} not tried, as {stopping.cause}:", *left, sep="\n  ")
            print(terminal_line(f"To try what is left: {invocation.probe_for(*left)}"))
    return verdicts


def _probe_source(options: argparse.Namespace, stopping: Stopping) -> Mapping[str, Verdict]:
    unfit = ruled_out(source_checks(options.only), options.assume)
    check_ids = [check_id for check_id in source_checks(options.only) if check_id not in unfit]
    source = replace(source_of(options), timeout=seconds_of(options.timeout), cache=not options.no_cache)
    releases = TaggedReleases(source, options.since, options.site, stopping)
    try:
        sites = try_sites(source, check_ids, options.site, stopping, releases, looks_ahead=True)
        verdicts = {id: verdict_of(sites[id], unfit=CHECKS[id].unfit) for id in check_ids}
        if UPGRADE_ID in verdicts:
            verdicts[UPGRADE_ID] = releases.verdict(sites[UPGRADE_ID])
    except StoppedEarly as stopped:
        sites = stopped.failing
        verdicts = {id: verdict_of(sites[id]) if id in sites else stopping.untried for id in check_ids}
    verdicts |= unfit
    if options.json:
        plain = {
            id: {**_plain(each), "sites": [*map(_plain_site, each.sites)]} for id, each in verdicts.items()
        }
        print(json.dumps(plain, indent=2))
    elif sites:
        print_summary_of_sites(verdicts, invocation_of(options), stopping.cause)
    else:
        print(f"Nothing was tried, as {stopping.cause} before the tests had been run once.")
    return verdicts


def _plain_site(site: SiteVerdict) -> dict[str, object]:
    """`cause` and `harm` are there only when they say something."""
    keys = (*_SITE_KEYS, *(key for key in ("cause", "harm") if getattr(site, key)))
    return {key: getattr(site, key) for key in keys}


def _plain(verdict: Verdict) -> dict[str, object]:
    """`harm`, `where` and `tried` are there only when they say something."""
    plain: dict[str, object] = {"status": verdict.status, "reason": verdict.reason}
    if verdict.harm:
        plain["harm"] = verdict.harm
    if verdict.where:
        plain["where"] = verdict.where
    if verdict.tried != Tried():
        plain["tried"] = asdict(verdict.tried)
    return plain
