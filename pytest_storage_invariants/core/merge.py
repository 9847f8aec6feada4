"""Merges the verdicts of a check's parts, such as its databases or its sites, into one."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from .verdict import Tried, Verdict

_WORST_FIRST = ("failing", "inconclusive", "untried", "covered", "not_applicable")


class _Judged(Protocol):
    @property
    def status(self) -> str: ...


_Part = TypeVar("_Part", bound=_Judged)


def worst(parts: Iterable[_Part]) -> _Part:
    """The first part that has the worst status. A part without evidence is worse than a covered one."""
    return min(parts, key=lambda part: _WORST_FIRST.index(part.status))


def union(*every: Tried) -> Tried:
    """All that any part tried, each thing once. Operations are sorted, and the rest keep their order."""
    return Tried(
        databases=tuple(dict.fromkeys(name for each in every for name in each.databases)),
        operations=tuple(sorted({name for each in every for name in each.operations})),
        faults=tuple(dict.fromkeys(kind for each in every for kind in each.faults)),
        unreached=tuple(dict.fromkeys(text for each in every for text in each.unreached)),
    )


def merge(parts: Sequence[Verdict], unreached: Iterable[str] = ()) -> Verdict:
    """The worst of one or more verdicts, with all that was tried for any of them."""
    tried = union(*(part.tried for part in parts), Tried(unreached=tuple(unreached)))
    return dataclasses.replace(worst(parts), tried=tried)
