"""What `probe` and `init` share for a source: choosing its checks, trying its sites, and the summary."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..errors import BadInput
from ..harness.suite.checks import SOURCE_CHECKS
from ..harness.suite.runner import Source, find_and_try_sites
from ..ledger.render.escaping import terminal_line
from ..ledger.text.spelling import counted
from ..verdict import SiteVerdict
from .explain import known_check
from .progress import progress

Sites = Mapping[str, Sequence[SiteVerdict]]
"""By check."""


def source_checks(only: Sequence[str]) -> list[str]:
    for check_id in only:
        if known_check(check_id).id not in SOURCE_CHECKS:
            raise BadInput(f"{check_id} needs an adapter. These fit a source: {', '.join(SOURCE_CHECKS)}.")
    return list(dict.fromkeys(only or SOURCE_CHECKS))


def try_sites(source: Source, check_ids: Sequence[str], only_sites: Sequence[str] = ()) -> Sites:
    with progress() as show:
        return find_and_try_sites(source, check_ids, show, only_sites)


def print_sites_tried(sites: Sites) -> None:
    """What could not be tried, by cause, and then the count."""
    every = [(check_id, each) for check_id, found in sites.items() for each in found]
    tried = {each.site for _, each in every if each.status != "untried"}
    failing = {each.site for _, each in every if each.status == "failing"}
    untried: dict[str, dict[str, list[str]]] = {}
    for check_id, each in every:
        if each.status == "untried":
            untried.setdefault(each.reason, {}).setdefault(each.site, []).append(check_id)
    for reason, checks_by_site in untried.items():
        print("\n" + terminal_line(f"Not tried, as {reason}:"))
        for site, check_ids in checks_by_site.items():
            print(terminal_line(f"  {site}" + (f" (for {', '.join(check_ids)})" if site in tried else "")))
    found = counted(len({each.site for _, each in every}), "site")
    print(f"\nTried {len(tried)} of {found}: {len(failing)} failing.")
