"""Evidence from JUnit files: pytest shards, and reports from any other runner."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import BadInput
from . import shard
from .evidence import Evidence, Result, first_line
from .files import shown
from .junit_case import RETRIED, Case, read_case
from .junit_stream import Piece, pieces
from .registry import CellKey, Claim, Registry
from .spelling import quoted
from .statuses import STATUSES, Outcome


def read_junit(files: Iterable[tuple[str, Path]], registry: Registry) -> Evidence:
    """The evidence in these files, each given with its level. A shard's records name their own levels."""
    results: list[Result] = []
    shards: list[tuple[str, ...]] = []
    for level, path in files:
        file = _File(registry, level, shown(path))
        for piece in pieces(path):
            try:
                file.take(piece)
            except BadInput as error:
                raise BadInput(f"{file.label}:{piece.line}: {error}") from None
        results += file.results
        shards += file.shards
    return Evidence(tuple(results), shard.uncollected_by_all(shards))


@dataclass
class _Shard:
    source: str
    expected: int
    records: list[Result] = field(default_factory=list)
    claimed: set[tuple[str, CellKey]] = field(default_factory=set)


@dataclass
class _Suite:
    """The testcases of one suite. A name that comes twice in it is one test that was tried again."""

    shard: _Shard | None = None
    failure: str = ""
    claiming: dict[int, Result] = field(default_factory=dict)
    # An attempt may fail before it prints its claim, so tests that claim nothing are remembered too. There
    # can be millions, hence nine bytes each.
    other_keys: array[int] = field(default_factory=lambda: array("q"))
    other_statuses: bytearray = field(default_factory=bytearray)
    skipped_subtests: dict[int, str] = field(default_factory=dict)

    def add(self, case: Case, claims: tuple[Claim, ...], source: str) -> None:
        name = case.full_name
        key = hash((case.file, name))
        earlier = self.claiming.get(key)
        if earlier or claims:
            result = Result(name, name, claims, case.status, case.reason, case.seconds, source=source)
            if earlier:
                claims = tuple(dict.fromkeys(earlier.claims + claims))
                result = _after(earlier.status, earlier.reason, replace(result, claims=claims))
            self.claiming[key] = result
        else:
            self.other_keys.append(key)
            self.other_statuses.append(STATUSES.index(case.status))
        if case.status == "skipped":
            self.skipped_subtests.update({hash((case.file, parent)): case.name for parent in _parents(case)})

    def results(self) -> Iterator[Result]:
        claiming = self.claiming
        for key, status in zip(self.other_keys, self.other_statuses, strict=True):
            if key in claiming:
                claiming[key] = _after(STATUSES[status], "", claiming[key])
        for key, result in claiming.items():
            if self.failure and result.status != "failing":
                result = replace(result, status="failing", reason=self.failure)
            elif key in self.skipped_subtests and result.status == "covered":
                result = replace(result, status="skipped", reason=f"{self.skipped_subtests[key]} was skipped")
            yield result


def _parents(case: Case) -> Iterator[str]:
    """Go names a subtest Parent/child, and passes the parent although the child was skipped."""
    parts = case.name.split("/", 10)
    for end in range(1, len(parts)):
        yield case._replace(name="/".join(parts[:end])).full_name


def _after(status: Outcome, reason: str, later: Result) -> Result:
    """A test's result, given how an earlier attempt at it ended. pytest shows a failed attempt as a pass."""
    if later.status == "failing" or later.status == status == "skipped":
        return later
    if later.status == "skipped" and status == "failing":
        return replace(later, status="failing", reason=reason or "failed, and was then skipped")
    return replace(later, status="flaky", reason=f"{RETRIED}, or its suite has two tests of this name")


class _File:
    def __init__(self, registry: Registry, level: str, label: str) -> None:
        self.label = label
        self.results: list[Result] = []
        self.shards: list[tuple[str, ...]] = []
        self._registry = registry
        self._level = level
        self._suites: list[_Suite] = []
        self._shared: dict[tuple[Claim, ...], tuple[Claim, ...]] = {}

    def take(self, piece: Piece) -> None:
        element = piece.element
        if piece.kind == "testcase":
            case, suite = read_case(element), self._suites[-1]
            suite.add(case, self._claims(case, suite.shard), self.label)
        elif piece.kind == "suite_start":
            self._suites.append(_Suite())
        elif piece.kind == "suite_end":
            self._close(self._suites.pop())
        elif piece.kind == "suite_failure":
            self._suites[-1].failure = f"its suite failed: {first_line(element.get('message', 'no message'))}"
        else:
            self._take_property(self._suites[-1], element.get("name", ""), element.get("value", ""))

    def _take_property(self, suite: _Suite, name: str, value: str) -> None:
        if name == shard.HEADER and suite.shard is None:
            expected, uncollected = shard.read_header(value)
            self.shards.append(uncollected)
            # Shards that a tool has joined into one file are still separate runs.
            number = f" (shard {len(self.shards)})" if len(self.shards) > 1 else ""
            suite.shard = _Shard(self.label + number, expected)
        elif name in (shard.HEADER, shard.RECORD):
            if name == shard.HEADER or suite.shard is None:
                raise shard.damaged()
            record = shard.read_record(value, self._registry, suite.shard.source)
            suite.shard.records.append(record)
            suite.shard.claimed.update((record.name, claim.cell) for claim in record.claims)

    def _claims(self, case: Case, recorded: _Shard | None) -> tuple[Claim, ...]:
        claims = [self._claim(text) for text in case.claims]
        if recorded:
            claims = [claim for claim in claims if (case.full_name, claim.cell) not in recorded.claimed]
        elif patterns := self._registry.cells_by_pattern:
            claims += [Claim(cell.key, self._level) for cell in patterns.matching(case.full_name)]
        if not claims:
            return ()
        distinct = tuple(dict.fromkeys(claims))
        return self._shared.setdefault(distinct, distinct)

    def _claim(self, text: str) -> Claim:
        invariant, at, subject = text.partition("@")
        if not at:
            raise BadInput(f"the claim {quoted(text)} must have the form ID@SUBJECT.")
        return self._registry.claim(invariant, subject, self._level)

    def _close(self, suite: _Suite) -> None:
        if suite.shard:
            if len(suite.shard.records) != suite.shard.expected:
                raise shard.damaged()
            self.results += suite.shard.records
        self.results += suite.results()
