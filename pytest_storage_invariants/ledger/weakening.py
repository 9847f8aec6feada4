"""Which enforced cells are no longer held to as much."""

from __future__ import annotations

from .registry import CellKey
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
    relieved = [level for level in before.required if level not in after.required]
    return f"no longer requires {', '.join(relieved)}" if relieved else ""
