"""Repair of a git merge conflict in the status file. Each doubt is settled against the cell."""

from __future__ import annotations

import re

from ...core.errors import BadInput
from ..statuses import strictest, worst
from .sites import stricter
from .status_file import Entry, StatusFile, parse_status

_MARKER = re.compile(r"^([<|=>])\1{6,}(?: .*)?$", re.MULTILINE)
_STEPS = {
    ("both", "<"): "ours",
    ("ours", "|"): "base",
    ("ours", "="): "theirs",
    ("base", "="): "theirs",
    ("theirs", ">"): "both",
}


def conflict_line(text: str) -> int | None:
    """The line of the first conflict marker."""
    marker = _MARKER.search(text)
    return text.count("\n", 0, marker.start()) + 1 if marker else None


def parse_conflicted(text: str, label: str) -> StatusFile:
    """The cells of both sides, with the stricter gate and the worse status where they differ."""
    sides = [parse_status(side, label) for side in _sides(text, label)]
    ours, theirs = (side.entries for side in sides)
    both = {key: _stricter(ours[key], theirs[key]) for key in ours if key in theirs}
    return StatusFile(max(side.version for side in sides), {**ours, **theirs, **both})


def _sides(text: str, label: str) -> tuple[str, str]:
    # The other side's lines are blanked, not dropped, so that messages name the right line.
    ours, theirs, side = [], [], "both"
    for number, line in enumerate(text.split("\n"), start=1):
        if marker := _MARKER.match(line):
            if (side, marker[1]) not in _STEPS:
                raise BadInput(f"{label}:{number}: this conflict marker is out of place.")
            side, line = _STEPS[side, marker[1]], ""
        ours.append(line if side in ("both", "ours") else "")
        theirs.append(line if side in ("both", "theirs") else "")
    if side != "both":
        raise BadInput(f"{label}:{len(ours)}: the file ends inside a conflict.")
    return "\n".join(ours), "\n".join(theirs)


def _stricter(*sides: Entry) -> Entry:
    gate = strictest(side.gate for side in sides)
    strict = [side for side in sides if side.gate == gate]
    required = dict.fromkeys(level for side in strict if not side.requires_any for level in side.demanded)
    choices = () if required else min((side.requires_any for side in strict), key=len)
    levels = dict.fromkeys(level for side in sides for level in side.statuses)
    statuses = {
        level: worst(side.statuses[level] for side in sides if level in side.statuses) for level in levels
    }
    known = [side.operations for side in sides if side.operations is not None]
    operations = tuple(sorted(set().union(*known))) if known else None
    external = all(side.external for side in sides)
    sites = tuple(site for site in strict[0].except_at if all(site in side.except_at for side in strict))
    names = sorted({name for side in sides for name in side.sites})
    records = {name: stricter(*(side.sites[name] for side in sides if name in side.sites)) for name in names}
    return Entry(gate, tuple(required), statuses, choices, operations, external, sites, records)
