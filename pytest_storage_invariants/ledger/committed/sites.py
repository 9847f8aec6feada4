"""What the status file remembers of a check's sites, and how two such records differ.

Code is renamed and moved, so a site is followed by its statements: those that one site gave up can
account for another site that has them now.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Final, Literal, NamedTuple, get_args

from ...core.verdict import Harm
from ..registry.model import Cell
from ..registry.site_names import path_and_name
from .functions import has_function

SiteStatus = Literal["failing", "untried", "known fault", "caller", "covered"]
"""A `caller` is no site of the check, and was running when a statement of one was tried."""
SITE_STATUSES: Final[tuple[SiteStatus, ...]] = get_args(SiteStatus)

_STRICTEST_FIRST: Final = ("failing", "covered", "caller", "known fault", "untried")
_FAULTY: Final = ("failing", "known fault")
_TRIED: Final = ("failing", "known fault", "caller", "covered")


class Site(NamedTuple):
    status: SiteStatus
    statements: tuple[str, ...] = ()
    """Those that have this status, each as a verb and a table. A fault repeats one for each line."""
    aliases: tuple[str, ...] = ()
    """Of a known fault: the names that it had before it moved, which `except_at` still lists."""
    is_from_older_release: bool = False
    """That release found fewer sites, and did not count statements that have the same text."""
    harm: Harm = ""
    """Of a fault, or of an untried site that has advice."""
    fix: str = ""
    """Of a known fault."""


Sites = Mapping[str, Site]
"""By `path:qualified.name`. Empty if nothing is on record."""


def named(sites: Sites, *statuses: SiteStatus) -> dict[str, Site]:
    return {name: site for name, site in sites.items() if site.status in statuses}


def is_from_older_release(sites: Sites) -> bool:
    return any(site.is_from_older_release for site in sites.values())


def stricter(*records: Site) -> Site:
    """Of two branches' records of one site, the one that leaves less room to lose proof."""
    return min(records, key=lambda site: _STRICTEST_FIRST.index(site.status))


class _Arrival(NamedTuple):
    """Where the statements that are new to a site came from."""

    origins: tuple[str, ...]
    unexplained: tuple[str, ...]


def _only_in(site: Site, other: Site | None) -> list[str]:
    return list((Counter(site.statements) - Counter(other.statements if other else ())).elements())


def _arrivals(before: Sites, after: Sites) -> dict[str, _Arrival]:
    """For each site of `after`. A statement that left one site accounts for one arrival only."""
    if is_from_older_release(before):
        after = {name: it._replace(statements=(*dict.fromkeys(it.statements),)) for name, it in after.items()}
    left: dict[str, list[str]] = {}
    for name, site in before.items():
        for statement in _only_in(site, after.get(name)):
            left.setdefault(statement, []).append(name)
    arrivals = {}
    for name, site in after.items():
        origins, unexplained = [], []
        for statement in _only_in(site, before.get(name)):
            if left.get(statement):
                origins.append(left[statement].pop())
            else:
                unexplained.append(statement)
        arrivals[name] = _Arrival(tuple(dict.fromkeys(origins)), tuple(unexplained))
    return arrivals


def _moved(before: Sites, after: Sites) -> dict[str, tuple[str, ...]]:
    """The new sites all of whose statements came from other sites, each with those sites."""
    return {
        name: arrival.origins
        for name, arrival in _arrivals(before, after).items()
        if name not in before and arrival.origins and not arrival.unexplained
    }


def moved_faults(before: Sites, after: Sites) -> dict[str, tuple[str, ...]]:
    return _moved(named(before, "known fault"), named(after, *_FAULTY))


def old_faults(before: Sites, after: Sites) -> set[str]:
    """The known faults of `after` that were known before."""
    known = named(after, "known fault")
    return known.keys() & {*named(before, "known fault"), *moved_faults(before, after)}


def grown_faults(before: Sites, after: Sites) -> dict[str, tuple[str, ...]]:
    """The known faults that fail at more statements, each with the new ones.

    A statement that takes another's place is not counted, since a table may have been renamed.
    """
    was, now = named(before, "known fault"), named(after, "known fault")
    return {
        name: arrival.unexplained
        for name, arrival in _arrivals(was, now).items()
        if name in was and was[name].statements
        if len(arrival.unexplained) > len(_only_in(was[name], now[name]))
    }


def no_longer_tried(before: Sites, after: Sites, cell: Cell) -> list[str]:
    return [
        name
        for name in named(before, *_TRIED)
        if (_is_lost(before[name], after[name]) if name in after else has_function(cell, name))
    ]


def _is_lost(was: Site, now: Site) -> bool:
    """A site that has become a caller keeps its proof only if its own statements went into a helper."""
    if now.harm == "advice":
        return was.status == "covered" or (was.status == "caller" and bool(was.statements))
    if now.status == "caller" and was.status != "caller":
        return bool(was.statements) and {*was.statements}.isdisjoint(now.statements)
    # An older release did not look for a caller's own untested writes.
    return now.status == "untried" and not (was.status == "caller" and was.is_from_older_release)


def newly_untried(before: Sites, after: Sites) -> list[str]:
    """A site that has gained a test accounts for no new one.

    A site with advice counts only if it was covered under another name.
    """
    if is_from_older_release(before):
        return []
    gained = named(after, *_TRIED)
    was = {name: site for name, site in named(before, "untried").items() if name not in gained}
    once_covered = _moved(named(before, "covered"), named(after, "covered", "untried"))
    return [
        name
        for name in _new(was, named(after, "untried"))
        if name not in before and (after[name].harm != "advice" or name in once_covered)
    ]


def newly_tried(before: Sites, after: Sites) -> list[str]:
    """Callers are left out, since extracting a helper makes a new one."""
    if is_from_older_release(before):
        return []
    was, now = (named(each, "failing", "known fault", "covered") for each in (before, after))
    return [name for name in _new(was, now) if name not in before or before[name].status != "caller"]


def _new(before: Sites, after: Sites) -> list[str]:
    """The sites of `after` that are not sites of `before`, under the same name or another."""
    moved = _moved(before, after)
    gone = [name for name, site in before.items() if name not in after and not site.statements]
    new = []
    for name, site in after.items():
        if name in before or name in moved:
            continue
        # With no statement to go by, a site is taken for one that had its file or its name.
        twin = next((each for each in gone if {*path_and_name(each)} & {*path_and_name(name)}), None)
        if twin and not site.statements:
            gone.remove(twin)
        else:
            new.append(name)
    return new
