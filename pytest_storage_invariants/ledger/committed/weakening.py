"""Which enforced cells are no longer held to as much."""

from __future__ import annotations

from ..registry.model import CellKey
from ..text.spelling import some_of
from .status_file import Entries, Entry


def weakened(before: Entries, after: Entries) -> dict[CellKey, str]:
    """Each weakened cell, with what happened to it."""
    changes = {key: _how(entry, after.get(key)) for key, entry in before.items() if entry.gate == "enforced"}
    return {key: how for key, how in changes.items() if how}


def _how(before: Entry, after: Entry | None) -> str:
    if after is None:
        return "was enforced and is no longer declared"
    if after.gate != "enforced":
        return f"was enforced and is now {after.gate}"
    ways = [relief(before, after)]
    if before.external is False and after.external:
        ways.append("is now external, so pytest no longer judges it")
    elif lost := [f"{name}()" for name in before.operations or () if name not in (after.operations or ())]:
        ways.append(f"is no longer checked through the adapter's {', '.join(lost)}")
    if excused := [site for site in after.except_at if site not in before.except_at]:
        ways.append(f"may now fail at {some_of(excused, 10)}")
    return ", and ".join(filter(None, ways))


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
