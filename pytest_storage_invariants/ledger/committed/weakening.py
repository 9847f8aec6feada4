"""Which enforced cells are no longer held to as much."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..registry.model import Cell, CellKey
from ..text.spelling import some_of
from .sites import grown_faults, named, newly_untried, no_longer_tried, old_faults
from .status_file import Entries, Entry


def weakened(before: Entries, after: Entries, cells: Mapping[CellKey, Cell]) -> dict[CellKey, str]:
    """Each weakened cell, with what happened to it. `cells` are those of the working tree."""
    changes = {
        key: _how(entry, after[key], cells[key]) if key in after else "was enforced and is no longer declared"
        for key, entry in before.items()
        if entry.gate == "enforced"
    }
    return {key: how for key, how in changes.items() if how}


def _how(before: Entry, after: Entry, cell: Cell) -> str:
    if after.gate != "enforced":
        return f"was enforced and is now {after.gate}"
    ways = [relief(before, after)]
    if after.external and not before.external:
        ways.append("is now external, so pytest no longer judges it")
    elif lost := [f"{name}()" for name in before.operations or () if name not in (after.operations or ())]:
        ways.append(f"is no longer checked through the adapter's {', '.join(lost)}")
    if excused := newly_excused(before, after):
        ways.append(f"may now fail at {some_of(excused, 10)}")
    if before.sites:
        ways += _lost_proof(before, after, cell)
    return ", and ".join(filter(None, ways))


def only_loses_sites(before: Entry, after: Entry, cell: Cell) -> bool:
    """Return whether untried sites are all that could weaken the cell."""
    is_otherwise_weaker = _how(replace(before, sites={}), replace(after, except_at=()), cell)
    return not (
        is_otherwise_weaker or newly_excused(before, after) or grown_faults(before.sites, after.sites)
    )


def newly_excused(before: Entry, after: Entry) -> list[str]:
    """A known fault that has only moved, or is listed under another name, is not among them."""
    excused = {site for site in after.except_at if site not in before.except_at}
    if before.sites:
        excused |= named(after.sites, "known fault").keys() - before.except_at
    return sorted(excused - old_faults(before.sites, after.sites)) if excused else []


def _lost_proof(before: Entry, after: Entry, cell: Cell) -> Iterator[str]:
    if not after.sites:
        yield "no longer has its sites on record"
        return
    if lost := no_longer_tried(before.sites, after.sites, cell):
        yield f"is no longer tried at {some_of(lost, 10)}"
    if untried := newly_untried(before.sites, after.sites):
        yield f"is untried at the new site{'s' * (len(untried) > 1)} {some_of(untried, 10)}"
    for site, statements in grown_faults(before.sites, after.sites).items():
        yield f"may now fail at {site} in {some_of(statements)} too"


def relief(before: Entry, after: Entry) -> str:
    """How the cell can now hold with levels that would not have done before."""
    one_will_do = len(after.requires_any) > 1
    if before.requires_any:
        others = [level for level in after.demanded if level not in before.demanded]
        relieved = bool(others) if one_will_do else len(others) == len(after.demanded)
        return f"no longer requires {' or '.join(before.demanded)}" if relieved else ""
    dropped = [level for level in before.demanded if one_will_do or level not in after.demanded]
    instead = f": {' or '.join(after.demanded)} will do" if one_will_do else ""
    return f"no longer requires {', '.join(dropped)}{instead}" if dropped else ""
