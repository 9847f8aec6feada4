"""`storage-invariants probe`: run every check that fits a source or an adapter, with no registry."""

from __future__ import annotations

import argparse
import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from ..adapter.run.probing import Interrupted, Probe
from ..checks.catalog import CHECKS
from ..core.errors import BadInput
from ..core.merge import verdict_of
from ..core.verdict import SiteVerdict, Tried, Verdict
from ..engine.probe import Source, StoppedEarly
from ..engine.upgrades.opening import UPGRADE_ID
from ..ledger.text.escaping import terminal_line, terminal_text
from ..ledger.text.spelling import counted, quoted
from .adapter_causes import doubts, failures
from .assuming import assume_arguments, refuse_ruled_out, ruled_out
from .causes import RED, print_causes, print_list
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
from .permission_flags import add_permission_flags, permission_arguments
from .probe_reports import add_report_options, report_paths, write_probe_reports
from .progress import warn
from .releases import TaggedReleases
from .site_summary import print_summary_of_sites
from .sites import source_checks, try_sites
from .stopping import Stopping, add_budget_option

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
    after_dashes = options.after_dashes
    reports = report_paths(options)
    refuse_ruled_out(options.only, options.assume)
    stopping = Stopping(options.budget)
    if options.adapter is None:
        with stopping.on_signals():
            verdicts = _probe_source(options, after_dashes, stopping)
    elif options.source or options.site or options.since or permission_arguments(options) or after_dashes:
        raise BadInput(
            f"{quoted(options.adapter)} is taken for an adapter, which goes with no --source, --site, "
            "--since, --writable, --reachable, --unconfined or arguments for pytest. "
            "Repeat --source for each source, and put pytest's arguments after `--`."
        )
    else:
        with stopping.on_signals():
            verdicts = _probe_adapter(options, stopping)
    if reports:
        first, last = _repeated_arguments(options, after_dashes)
        write_probe_reports(reports, options, [*first, *last], verdicts, _is_red)
    return stopping.exit_status(any(map(_is_red, verdicts.values())))


def _is_red(verdict: Verdict) -> bool:
    """Nothing is wrong with a check that no site suits, as when every test keeps its database in memory."""
    limits = {each.limit for each in verdict.sites}
    is_unsuited = limits <= {"advice", "design", "steps", "reach"} and not limits <= {"reach"}
    return verdict.status in RED and not is_unsuited


def _probe_adapter(options: argparse.Namespace, stopping: Stopping) -> Mapping[str, Verdict]:
    check_ids = chosen_checks(options)
    adapter = adapter_of(options.adapter, Path.cwd(), options.timeout, options.assume)
    first, last = _repeated_arguments(options, ())
    told: set[str] = set()

    def tell(so_far: Probe) -> None:
        for check_id, verdict in so_far.verdicts.items():
            if verdict.status == "failing" and check_id not in told:
                told.add(check_id)
                at = f" at {verdict.where}" if verdict.where else ""
                warn(f"Found{at}, {verdict.harm}: {verdict.reason}  [{check_id}]")

    try:
        result = probe_with_progress(adapter, check_ids, stopping, tell)
    except Interrupted as interruption:
        result = interruption.finished
    verdicts = {id: result.verdicts.get(id, stopping.untried) for id in check_ids}
    if options.json:
        print(json.dumps({id: _plain(verdict) for id, verdict in verdicts.items()}, indent=2))
    elif result.unusable:
        print(terminal_text(f"inconclusive: {result.unusable.describe()}"))
    else:
        found = failures(result.verdicts, result.lacks_wal)
        print_causes([*found, *doubts(result.verdicts)], first, last)
        if result.verdicts:
            print_summary(result)
            print_left_out(options)
            print_list(found)
        if left := [id for id in check_ids if id not in result.verdicts]:
            only = [word for check_id in left for word in ("--only", check_id)]
            again = ["storage-invariants", "probe", *first, *only, *last]
            print(f"\n{counted(len(left), 'check')} not tried, as {stopping.cause}:", *left, sep="\n  ")
            print(terminal_line(f"To try what is left: {shlex.join(again)}"))
    return verdicts


def _probe_source(
    options: argparse.Namespace, pytest_args: Sequence[str], stopping: Stopping
) -> Mapping[str, Verdict]:
    unfit = ruled_out(source_checks(options.only), options.assume)
    check_ids = [check_id for check_id in source_checks(options.only) if check_id not in unfit]
    source = Source(
        tuple(options.source),
        Path.cwd(),
        tuple(pytest_args),
        timeout=seconds_of(options.timeout),
        writable=tuple(options.writable),
        reachable=tuple(options.reachable),
        unconfined=options.unconfined,
        cache=not options.no_cache,
    )
    releases = TaggedReleases(source, options.since, options.site, stopping)
    try:
        sites = try_sites(source, check_ids, options.site, stopping, releases)
        verdicts = {id: verdict_of(sites[id], unfit=CHECKS[id].unfit) for id in check_ids}
        if UPGRADE_ID in verdicts:
            verdicts[UPGRADE_ID] = releases.verdict(sites[UPGRADE_ID])
    except StoppedEarly:
        sites, verdicts = {}, dict.fromkeys(check_ids, stopping.untried)
    verdicts |= unfit
    if options.json:
        plain = {
            id: {**_plain(each), "sites": [*map(_plain_site, each.sites)]} for id, each in verdicts.items()
        }
        print(json.dumps(plain, indent=2))
    elif sites:
        print_summary_of_sites(verdicts, stopping.cause, _repeated_arguments(options, pytest_args))
    else:
        print(f"Nothing was tried, as {stopping.cause} before the tests had been run once.")
    return verdicts


def _repeated_arguments(
    options: argparse.Namespace, pytest_args: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the arguments that repeat this probe: those before `--only` and `--site`, and those after."""
    first = [options.adapter] if options.adapter else []
    first += [word for name in options.source for word in ("--source", name)]
    first += ["--since", options.since] if options.since else []
    first += [*permission_arguments(options), *assume_arguments(options)]
    last = ["--timeout", options.timeout] if options.timeout else []
    last += ["--", *pytest_args] if pytest_args else []
    return first, last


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
