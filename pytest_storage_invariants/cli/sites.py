"""What `probe` and `init` share for a source: choosing its checks, and trying its sites."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from ..checks.catalog import SOURCE_CHECKS
from ..core.diagnostics import grouped, marked_line, remedy_of
from ..core.errors import BadInput
from ..core.verdict import SiteVerdict
from ..engine.probe import Source, find_and_try_sites
from ..engine.upgrades.kept import Store
from ..engine.upgrades.opening import Releases
from ..system.process.cutoff import Cutoff
from .explain import known_check
from .progress import progress, warn

Sites = Mapping[str, Sequence[SiteVerdict]]
"""By check."""


def source_checks(only: Sequence[str]) -> list[str]:
    for check_id in only:
        if known_check(check_id).id not in SOURCE_CHECKS:
            raise BadInput(f"{check_id} needs an adapter. These fit a source: {', '.join(SOURCE_CHECKS)}.")
    return list(dict.fromkeys(only or SOURCE_CHECKS))


def try_sites(
    source: Source,
    check_ids: Sequence[str],
    only_sites: Sequence[str] = (),
    cutoff: Cutoff | None = None,
    releases: Releases | None = None,
    keep: Callable[[list[Store]], list[Store]] | None = None,
    looks_ahead: bool = False,
) -> Sites:
    """Each finding gets a line on standard error as soon as it is certain."""
    told: set[tuple[str, ...]] = set()

    def tell(sites: Sites) -> None:
        for found in grouped((check_id, site) for check_id in sites for site in sites[check_id]):
            if (remedy := remedy_of(found.check_id, found.first)) not in told:
                told.add(remedy)
                warn(f"Found at {marked_line(found.first) or found.first.site}, {found.headline}")

    with progress() as show:
        return find_and_try_sites(
            source, check_ids, show, only_sites, warn, cutoff, tell, releases, keep, looks_ahead
        )
