"""Evidence from JUnit files: pytest shards, and reports from any other runner."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from ...core.errors import BadInput
from ...core.wording import counted
from ..evidence import first_line
from ..registry.model import CellKey
from . import shard
from .claims import Claims
from .junit_case import build_failure_in, claims_in, read_case, skips_in
from .junit_stream import Piece, pieces
from .producers import GO_PROPERTY, is_from_go_junit_report, producer_of_suite
from .suite import Suite
from .tally import Tally

_LIST_THEM = "List them in the report; for mocha-junit-reporter, set includePending=true"


def read_junit(chunks: Iterable[str], label: str, level: str, tally: Tally) -> None:
    file = _File(label, level, tally)
    for piece in pieces(chunks, label):
        try:
            file.take(piece)
        except BadInput as error:
            raise BadInput(f"{label}:{piece.line}: {error}") from None


@dataclass
class _Shard:
    source: str
    records_to_come: int
    claimed: set[tuple[str, CellKey]] = field(default_factory=set)


@dataclass
class _OpenSuite:
    """A `testsuite` or `testsuites` element whose end has not been read yet."""

    attributes: Mapping[str, str]
    tests: Suite
    shard: _Shard | None = None
    skips_listed: int = 0
    skips_left_out: int = 0
    """Both counts include the suites inside it."""

    @property
    def skips_in_header(self) -> int:
        try:
            return int(self.attributes.get("skipped", ""))
        except ValueError:
            return 0


class _File:
    def __init__(self, label: str, level: str, tally: Tally) -> None:
        self._label = label
        self._level = level
        self._tally = tally
        self._claims = Claims(tally, level, label)
        self._open: list[_OpenSuite] = []
        self._shards = 0

    def take(self, piece: Piece) -> None:
        element = piece.element
        if piece.kind == "testcase":
            self._take_case(self._open[-1], element, piece.line)
        elif piece.kind == "suite_start":
            enclosing = self._open[-1].tests.producer if self._open else "unknown"
            tests = Suite(self._label, producer_of_suite(element.attrib, enclosing))
            self._open.append(_OpenSuite(element.attrib, tests))
        elif piece.kind == "suite_end":
            self._close(self._open.pop())
        elif piece.kind == "suite_failure":
            message = first_line(element.get("message", "no message"))
            self._open[-1].tests.failure = f"its suite failed: {message}"
        elif element.get("name") == GO_PROPERTY:
            self._open[-1].tests.producer = "go"
        elif element.get("name") == shard.HEADER:
            self._begin_shard(self._open[-1], element.get("value", ""))
        elif element.get("name") == shard.RECORD:
            self._take_record(self._open[-1].shard, element.get("value", ""))

    def _take_case(self, suite: _OpenSuite, element: Element, line: int) -> None:
        case = read_case(element)
        if failure := build_failure_in(element, case, self._level):
            self._tally.note_build_failure(failure)
        if suite.tests.producer == "unknown" and is_from_go_junit_report(case, suite.attributes):
            suite.tests.producer = "go"
        claims = claims_in(element, self._claims, line)
        if suite.shard:
            claims = [claim for claim in claims if (case.full_name, claim.cell) not in suite.shard.claimed]
        else:
            claims += self._claims.by_name(case.full_name)
        suite.tests.add(case, tuple(dict.fromkeys(claims)))
        suite.skips_listed += skips_in(element, case)

    def _begin_shard(self, suite: _OpenSuite, header: str) -> None:
        if suite.shard:
            raise shard.damaged()
        records, uncollected = shard.read_header(header)
        self._tally.shards.append(uncollected)
        self._shards += 1
        # Shards that a tool has joined into one file are still separate runs.
        number = f" (shard {self._shards})" if self._shards > 1 else ""
        suite.shard = _Shard(self._label + number, records)

    def _take_record(self, recorded: _Shard | None, text: str) -> None:
        if recorded is None:
            raise shard.damaged()
        record = shard.read_record(text, self._tally.registry, recorded.source)
        recorded.records_to_come -= 1
        recorded.claimed.update((record.name, claim.cell) for claim in record.claims)
        self._tally.results.append(record)

    def _close(self, suite: _OpenSuite) -> None:
        if suite.shard and suite.shard.records_to_come:
            raise shard.damaged()
        for result in suite.tests.results():
            self._tally.add(result)
        left_out = max(suite.skips_left_out, suite.skips_in_header - suite.skips_listed)
        if self._open:
            self._open[-1].skips_listed += suite.skips_listed
            self._open[-1].skips_left_out += left_out
        elif left_out:
            tests = f"{counted(left_out, 'skipped test')} that {self._label} leaves out"
            reason = f"only the header counts them. {_LIST_THEM}"
            self._tally.results += self._claims.left_out(tests, "skipped", reason)
