"""Records the undisturbed run of each test, cheaply: the first statement of each kind from each chain."""

from __future__ import annotations

import functools
import threading
from collections import Counter

from ....core import clock, sql
from ....core.point import Kind, Phase, Point
from ....core.recording import Recording, Statement
from ....system.drivers.links import Link, Links
from ....system.process import native
from .databases import Databases, Delegating, kind_of, stack_of
from .file_use import FileUse
from .handler_flags import flags_of
from .open_transactions import OpenTransactions
from .traits import Traits, has_repeated_terms
from .transactions import CONTROL

_LONGEST_CACHED = 2000
_ORDINARY_LENGTH = 200
_MOST_LOOKS_AT_A_READ = 3
"""Finding the source's frames costs more than a small read does."""
_cached_kind = functools.lru_cache(maxsize=4096)(kind_of)
_cached_table = functools.lru_cache(maxsize=4096)(sql.stable_table)
_cached_verb = functools.lru_cache(maxsize=4096)(sql.verb)
_cached_summary = functools.lru_cache(maxsize=4096)(sql.summary)


class Watcher(Delegating):
    follows_calls = False

    def __init__(self, links: Links, databases: Databases, file_use: FileUse) -> None:
        super().__init__(databases)
        self.phase: Phase = "setup"
        self.transactions = OpenTransactions(links, self._stacks)
        self.begin()
        self._file_use, self._traits = file_use, Traits(databases)
        file_use.on_use = self._used

    def begin(self) -> Recording:
        """Start the recording of the next test."""
        self._recording = Recording()
        self._seen: dict[tuple[Point, tuple[str, ...]], Statement] = {}
        self._changes: dict[tuple[object, ...], Statement] = {}
        self._reads: Counter[str] = Counter()
        return self._recording

    def end(self) -> None:
        """Complete the recording of a test that has been torn down."""
        self.transactions.test_ended()

    def returned(self, link: Link, step: str, error: Exception | None) -> None:
        self.transactions.returned(link, step, error is not None)

    def closed(self, link: Link) -> None:
        self.transactions.closed(link)

    def opened(self, link: Link) -> None:
        super().opened(link)
        self._traits.opened(link)
        self._recording.has_database = True

    def statement(self, link: Link, statement: str) -> None:
        recording = self._recording
        self._file_use.ran(link, statement)
        recording.size += 1 + len(statement) // _ORDINARY_LENGTH
        kind = (_cached_kind if len(statement) <= _LONGEST_CACHED else kind_of)(statement, link.engine)
        if (
            kind in ("other", "lock")
            and (verb := _cached_verb(statement[:_ORDINARY_LENGTH], link.engine)) in CONTROL
        ):
            self.transactions.control(link, statement, verb)
        repeats = has_repeated_terms(statement, link.engine)
        if kind == "other":
            self._reads[start := statement[:_ORDINARY_LENGTH] + "+" * repeats] += 1
            if self._reads[start] > _MOST_LOOKS_AT_A_READ:
                return
        if kind in ("rows", "schema"):
            self._databases.changed(link)
        if kind == "rows":
            recording.tables.add(_cached_table(statement[:_ORDINARY_LENGTH], link.engine))
        stack = self._stacks.current()
        if stack.outside and kind == "rows" and stack.outside not in recording.outside:
            recording.outside[stack.outside] = sql.summary(statement, link.engine)
        point, flags = Point(stack.chain, kind, self.phase), flags_of(stack.chain) if kind == "rows" else ()
        if stack.chain and kind in ("rows", "schema", "lock"):
            self.transactions.changes(link, self._change(link, point, statement, flags, stack.library))
        elif stack.chain and (point, flags) not in self._seen:
            summary = sql.summary(statement, link.engine) if kind != "other" or repeats else ""
            self._add(link, point, sql.excerpt(statement), summary, flags, stack.library)
        if stack.chain and (traits := self._traits.of(link, kind, stack, repeats)):
            self._seen[point, flags].traits |= traits
        if stack.chain and kind not in ("other", "lock") and not self._stacks.is_handed_on:
            recording.has_threads |= getattr(threading.current_thread(), "_of_test", False)

    def _change(self, link: Link, point: Point, text: str, flags: tuple[str, ...], library: str) -> Statement:
        """Return the record of a change, which its repeats in this test share."""
        summary = (_cached_summary if len(text) <= _LONGEST_CACHED else sql.summary)(text, link.engine)
        key = (point, flags, summary, self._databases.of(link).made_in)
        if key not in self._changes:
            self._changes[key] = self._add(link, point, sql.excerpt(text), summary, flags, library)
        return self._changes[key]

    def backs_up(self, origin: Link, target: Link) -> None:
        self._file_use.backs_up(origin, target)

    def _used(self, kind: Kind, link: Link, _path: str) -> None:
        point = Point(self._stacks.current().chain, kind, self.phase)
        if point.chain and (point, ()) not in self._seen:
            # Every way of making a backup has one summary, so that the gate follows a change of way.
            verb = "copy" if kind in ("backup", "child copy") else kind
            self._add(link, point, kind, f"{verb.upper()} the file")

    def _add(
        self,
        link: Link,
        point: Point,
        text: str,
        summary: str,
        flags: tuple[str, ...] = (),
        library: str = "",
    ) -> Statement:
        statement = Statement(point, text, connection=self._databases.of(link), summary=summary, flags=flags)
        statement.stack = stack_of(link, library)
        statement.thread, statement.at = native.get_ident(), clock.monotonic()
        recording = self._recording
        (recording.further if (point, flags) in self._seen else recording.statements).append(statement)
        self._seen.setdefault((point, flags), statement)
        return statement
