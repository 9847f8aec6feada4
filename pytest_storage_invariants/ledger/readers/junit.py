"""Evidence from JUnit files: pytest shards, and reports from any other runner."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import BadInput
from .. import limits, shard
from ..evidence import Evidence, Result, first_line
from ..files import shown
from ..patterns import matches
from ..registry import CellKey, Claim, Registry
from ..spelling import counted, quoted
from .junit_case import Case, read_case
from .junit_stream import Piece, pieces
from .junit_suite import Suite


def read_junit(files: Collection[tuple[str, Path]], registry: Registry) -> Evidence:
    """The evidence in these files, each given with its level. A shard's records name their own levels."""
    tally = _read(files, registry, needed=())
    skipped = {result.name for result in tally.results if result.status == "skipped"}
    if tally.unlisted and skipped and len(files) > 1:
        # A pass that was only counted may be the one that cancels a skip in another file.
        del tally
        tally = _read(files, registry, needed=skipped)
    return tally.evidence()


def _read(files: Collection[tuple[str, Path]], registry: Registry, needed: Collection[str]) -> _Tally:
    tally = _Tally(registry, needed)
    for level, path in files:
        file = _File(registry, level, shown(path), tally)
        for piece in pieces(path):
            try:
                file.take(piece)
            except BadInput as error:
                raise BadInput(f"{shown(path)}:{piece.line}: {error}") from None
    return tally


@dataclass
class _Tally:
    """All that the files hold. Past a limit, a pass that cannot change any status is counted and let go."""

    registry: Registry
    needed: Collection[str]
    results: list[Result] = field(default_factory=list)
    shards: list[tuple[str, ...]] = field(default_factory=list)
    unlisted: Counter[tuple[str, tuple[Claim, ...]]] = field(default_factory=Counter)
    _pinned: set[tuple[Claim, str]] = field(default_factory=set)

    def add(self, result: Result) -> None:
        if len(self.results) < limits.TESTS_LISTED or self._matters(result):
            self.results.append(result)
        else:
            self.unlisted[result.source, result.claims] += 1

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
        return Evidence((*self.results, *counts), shard.uncollected_by_all(self.shards))


@dataclass
class _Shard:
    source: str
    records_to_come: int
    claimed: set[tuple[str, CellKey]] = field(default_factory=set)


class _File:
    def __init__(self, registry: Registry, level: str, label: str, tally: _Tally) -> None:
        self._registry = registry
        self._level = level
        self._label = label
        self._tally = tally
        self._suites: list[Suite] = []
        self._shards: dict[Suite, _Shard] = {}

    def take(self, piece: Piece) -> None:
        element = piece.element
        if piece.kind == "testcase":
            case, suite = read_case(element), self._suites[-1]
            suite.add(case, self._claims(case, self._shards.get(suite)))
        elif piece.kind == "suite_start":
            self._suites.append(Suite(self._label))
        elif piece.kind == "suite_end":
            self._close(self._suites.pop())
        elif piece.kind == "suite_failure":
            self._suites[-1].failure = f"its suite failed: {first_line(element.get('message', 'no message'))}"
        elif element.get("name") == shard.HEADER:
            self._begin_shard(self._suites[-1], element.get("value", ""))
        elif element.get("name") == shard.RECORD:
            self._take_record(self._shards.get(self._suites[-1]), element.get("value", ""))

    def _begin_shard(self, suite: Suite, header: str) -> None:
        if suite in self._shards:
            raise shard.damaged()
        records, uncollected = shard.read_header(header)
        self._tally.shards.append(uncollected)
        # Shards that a tool has joined into one file are still separate runs.
        number = f" (shard {len(self._shards) + 1})" if self._shards else ""
        self._shards[suite] = _Shard(self._label + number, records)

    def _take_record(self, recorded: _Shard | None, text: str) -> None:
        if recorded is None:
            raise shard.damaged()
        record = shard.read_record(text, self._registry, recorded.source)
        recorded.records_to_come -= 1
        recorded.claimed.update((record.name, claim.cell) for claim in record.claims)
        self._tally.results.append(record)

    def _claims(self, case: Case, recorded: _Shard | None) -> tuple[Claim, ...]:
        claims = [self._claim(text) for text in case.claims]
        if recorded:
            claims = [claim for claim in claims if (case.full_name, claim.cell) not in recorded.claimed]
        elif patterns := self._registry.cells_by_pattern:
            claims += [Claim(cell.key, self._level) for cell in patterns.matching(case.full_name)]
        return tuple(dict.fromkeys(claims))

    def _claim(self, text: str) -> Claim:
        invariant, at, subject = text.partition("@")
        if not at:
            raise BadInput(f"the claim {quoted(text)} must have the form ID@SUBJECT.")
        return self._registry.claim(invariant, subject, self._level)

    def _close(self, suite: Suite) -> None:
        if suite in self._shards and self._shards[suite].records_to_come:
            raise shard.damaged()
        for result in suite.results():
            self._tally.add(result)
