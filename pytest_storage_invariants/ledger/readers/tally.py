"""The results of all the files of one `report`, in bounded memory."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from ...core.wording import counted
from ..evidence import BuildFailure, Evidence, Result
from ..registry.model import Claim, Registry
from ..registry.patterns import matches
from ..text import limits
from ..text.spelling import quoted
from . import shard


@dataclass
class Tally:
    """All that the files hold. Past a limit, a pass that cannot change any status is counted and let go."""

    registry: Registry
    needed: Collection[str]
    results: list[Result] = field(default_factory=list)
    shards: list[tuple[str, ...]] = field(default_factory=list)
    unlisted: Counter[tuple[str, tuple[Claim, ...]]] = field(default_factory=Counter)
    build_failures: dict[BuildFailure, None] = field(default_factory=dict)
    _unread: dict[str, str] = field(default_factory=dict)
    _pinned: set[tuple[Claim, str]] = field(default_factory=set)

    def add(self, result: Result) -> None:
        if len(self.results) < limits.TESTS_LISTED or self._matters(result):
            self.results.append(result)
        else:
            self.unlisted[result.source, result.claims] += 1

    def note_unread(self, place: str, line: str) -> None:
        if len(self._unread) < limits.PROBLEMS_SHOWN:
            self._unread.setdefault(quoted(line.strip()), place)

    def note_build_failure(self, failure: BuildFailure) -> None:
        if len(self.build_failures) < limits.PROBLEMS_SHOWN:
            self.build_failures[failure] = None

    def _matters(self, result: Result) -> bool:
        if result.status != "covered" or result.name in self.needed:
            return True
        pins = {
            (claim, pattern)
            for claim in result.claims
            for pattern in self.registry.cells[claim.cell].patterns
            if (claim, pattern) not in self._pinned and matches(pattern, result.name)
        }
        self._pinned |= pins
        return bool(pins)

    def evidence(self) -> Evidence:
        counts = [
            Result(counted(number, "further test"), "", claims, "covered", source=source)
            for (source, claims), number in self.unlisted.items()
        ]
        unread = tuple(f"{place}: {line}" for line, place in self._unread.items())
        uncollected = shard.uncollected_by_all(self.shards)
        return Evidence((*self.results, *counts), uncollected, unread, tuple(self.build_failures))
