"""Which subjects share a table of the page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field

_FEW = 6
"""This many subjects fit in one table, however empty it is."""


@dataclass(eq=False)
class _Group:
    subjects: list[str] = field(default_factory=list)
    invariants: set[str] = field(default_factory=set)
    cells: int = 0


def sharing_groups(invariants: Mapping[str, Set[str]]) -> list[list[str]]:
    """The subjects, in their order, in groups whose tables are at least half full."""
    cells, rows = sum(map(len, invariants.values())), len(set().union(*invariants.values()))
    if len(invariants) <= _FEW or 2 * cells >= rows * len(invariants):
        return [list(invariants)] if invariants else []
    groups: list[_Group] = []
    having: dict[str, list[_Group]] = {}
    for subject, own in invariants.items():
        # A sparse registry may have thousands of groups, so only the latest that share a row are tried.
        shared = Counter(group for name in sorted(own) for group in having.get(name, [])[-_FEW:])
        fitting = (
            group
            for group, count in shared.most_common()
            if 2 * count >= len(own)
            and 2 * (group.cells + len(own))
            >= (len(group.invariants) + len(own) - count) * (len(group.subjects) + 1)
        )
        if (chosen := next(fitting, None)) is None:
            groups.append(chosen := _Group())
        for name in own - chosen.invariants:
            having.setdefault(name, []).append(chosen)
        chosen.subjects.append(subject)
        chosen.invariants |= own
        chosen.cells += len(own)
    return [group.subjects for group in groups]
