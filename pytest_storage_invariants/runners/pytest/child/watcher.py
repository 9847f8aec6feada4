"""Records the undisturbed run of each test, cheaply: the first statement of each kind from each chain."""

from __future__ import annotations

import threading
from collections import Counter

from ....core import clock, sql
from ....core.point import Kind, Phase, Point
from ....core.recording import Recording
from ....core.statement import Connection, Statement
from ....system.drivers.links import Link, Links, Listener
from ....system.drivers.transaction import CONTROL
from ....system.process import native
from . import migrations, pools
from .arrangements import Arrangements
from .databases import Databases, kind_of, stack_of
from .dropped_locks import DroppedLocks
from .file_use import FileUse
from .handler_flags import conditions_of, flags_of
from .lock_waits import LockWaits, Wait
from .queued_changes import QueuedChanges
from .schemas import Schemas
from .stacks import Stack
from .traits import Traits, has_repeated_terms

_ORDINARY_LENGTH = 200
_MOST_LOOKS_AT_A_READ = 3
"""Finding the source's frames costs more than a small read does."""


class Watcher(Listener):
    follows_calls = False

    def __init__(self, links: Links, databases: Databases, file_use: FileUse, waits: LockWaits) -> None:
        self._databases, self._stacks = databases, databases.stacks
        self.phase: Phase = "setup"
        self.transactions = waits.transactions
        self._waits, self._dropped_locks = waits, DroppedLocks(links, self.transactions.is_open)
        waits.on_wait = self._waited
        self._dropped_locks.on_open = self._file_opened
        self.arrangements, self._schemas = Arrangements(self._stacks), Schemas(databases)
        self._queued = QueuedChanges(self._queue)
        pools.on_release(self._released)
        self.begin()
        self._file_use, self._traits = file_use, Traits(databases)
        file_use.on_use = self._used

    def begin(self) -> Recording:
        """Start the recording of the next test."""
        self._recording = Recording()
        self._seen: dict[tuple[Point, tuple[str, ...]], Statement] = {}
        self._changes: dict[tuple[object, ...], Statement] = {}
        self._deletes: dict[Link, list[tuple[Statement, str]]] = {}
        """Those that are running for the first time, each with its table."""
        self._reads: Counter[str] = Counter()
        self._waits.begin()
        return self._recording

    def end(self) -> None:
        """Complete the recording of a test that has been torn down."""
        self._recording.slept = self._waits.slept
        self.transactions.test_ended()
        self._queued.test_ended()

    def returned(self, link: Link, step: str, error: Exception | None) -> None:
        self.transactions.returned(link, step, error)
        for record, table in self._deletes.pop(link, ()):
            record.children = () if error else self._schemas.children(link, table)
        if error and (stack := self._stacks.current()).chain:
            self._failed(link, step, str(error), stack)

    def _failed(self, link: Link, script: str, error: str, stack: Stack) -> None:
        """Note an error on its write. apsw does not report a statement that it could not prepare."""
        statements, missing = sql.split(script, link.engine), self._schemas.missing(link, error)
        if len(statements) > 1:
            statements = [text for text in statements if missing and missing.name in text.lower()]
        if not statements or kind_of(text := statements[0], link.engine) != "rows":
            return
        flags = flags_of(conditions_of(stack.chain))
        record = self._change(link, Point(stack.chain, "rows", self.phase), text, flags, stack)
        self._deletes.pop(link, None)
        record.error = error
        if missing and not record.missing:
            record.missing, record.reads = missing, sql.tables_read(text)
            table = missing.name if missing.kind == "table" else sql.changed_table(text, link.engine)
            missing.is_arranged = (
                record.test_expects_error
                or not self._schemas.is_the_applications(link, table)
                or self.arrangements.gives_name(missing.name, stack)
            )

    def closed(self, link: Link) -> None:
        self.transactions.closed(link)

    def opened(self, link: Link) -> None:
        self._databases.opened(link)
        self._traits.opened(link)
        self._recording.has_database = True
        self._dropped_locks.opened(link)

    def statement(self, link: Link, statement: str) -> None:
        recording = self._recording
        self._file_use.ran(link, statement)
        if not migrations.are_running:  # They run in whichever test a process is given first.
            recording.size += 1 + len(statement) // _ORDINARY_LENGTH
        kind = kind_of(statement, link.engine)
        if kind in ("other", "lock") and (verb := sql.verb(statement, link.engine)) in CONTROL:
            self._waits.follow(self.transactions.control(link, statement, verb))
        if kind == "other" and "foreign_keys" in statement[:_ORDINARY_LENGTH].lower():
            self._schemas.sets(link, statement)
        repeats = has_repeated_terms(statement, link.engine)
        if kind == "other":
            self._reads[start := statement[:_ORDINARY_LENGTH] + "+" * repeats] += 1
            if self._reads[start] > _MOST_LOOKS_AT_A_READ:
                return
        if kind in ("rows", "schema"):
            self._databases.changed(link)
        if kind == "rows":
            recording.tables.add(sql.stable_table(statement[:_ORDINARY_LENGTH], link.engine))
        stack = self._stacks.current()
        if kind == "schema":
            self._schemas.changes(link, statement, stack)
        if stack.outside and kind == "rows" and stack.outside not in recording.outside:
            recording.outside[stack.outside] = sql.summary(statement, link.engine)
        point = Point(stack.chain, kind, self.phase)
        flags = flags_of(conditions_of(stack.chain)) if kind == "rows" else ()
        if stack.chain and kind in ("rows", "schema", "lock"):
            change = self._change(link, point, statement, flags, stack)
            self._waits.follow(self.transactions.changes(link, change, stack))
        elif stack.chain and (point, flags) not in self._seen:
            summary = sql.summary(statement, link.engine) if kind != "other" or repeats else ""
            record = self._add(link, point, sql.excerpt(statement), summary, flags, stack.library)
            record.reads = sql.tables_read(statement)
        if stack.chain and (traits := self._traits.of(link, kind, stack, repeats)):
            self._seen[point, flags].traits |= traits
        if stack.chain and kind not in ("other", "lock") and not self._stacks.is_handed_on:
            recording.has_threads |= getattr(threading.current_thread(), "_of_test", False)

    def _change(self, link: Link, point: Point, text: str, flags: tuple[str, ...], stack: Stack) -> Statement:
        """Return the record of a change, which its repeats in this test share."""
        summary = sql.summary(text, link.engine)
        key = (point, flags, summary, self._databases.of(link).made_in)
        if key not in self._changes:
            record = self._changes[key] = self._add(
                link, point, sql.excerpt(text), summary, flags, stack.library
            )
            record.table = summary.partition(" ")[2]
            record.is_temporary = self._schemas.is_temporary(link, text)
            if point.kind == "rows":
                self._describe_write(link, record, text, stack)
        return self._changes[key]

    def _describe_write(self, link: Link, record: Statement, text: str, stack: Stack) -> None:
        record.conditions, record.is_in_background = conditions_of(stack.chain), self._stacks.is_on_own_thread
        record.test_can_commit = self.arrangements.can_commit(link.connection(), stack)
        record.test_expects_error = self.arrangements.expects_an_error()
        if record.summary.startswith("DELETE"):
            self._deletes.setdefault(link, []).append((record, sql.changed_table(text, link.engine)))

    def _queue(self, session: object, connection: Connection, summary: str) -> Statement | None:
        if not (stack := self._stacks.current()).chain:
            return None
        if (key := (point := Point(stack.chain, "queued", self.phase), summary)) not in self._changes:
            record = Statement(point, summary, connection=connection, stack="sqlalchemy", summary=summary)
            record.table, record.is_in_background = summary.partition(" ")[2], self._stacks.is_on_own_thread
            record.test_can_commit = self.arrangements.can_commit(session, stack)
            record.test_expects_error = self.arrangements.expects_an_error()
            self._recording.further.append(self._changes.setdefault(key, record))
        return self._changes[key]

    def _released(self, holder: object) -> None:
        self.transactions.released(holder)
        if type(holder).__name__ == "AsyncSession":
            self._queued.closed(vars(holder)["sync_session"])

    def backs_up(self, origin: Link, target: Link) -> None:
        self._file_use.backs_up(origin, target)

    def _used(self, kind: Kind, link: Link, _path: str) -> None:
        point = Point(self._stacks.current().chain, kind, self.phase)
        if point.chain and (point, ()) not in self._seen:
            # Every way of making a backup has one summary, so that the gate follows a change of way.
            verb = "copy" if kind in ("backup", "child copy") else kind
            self._add(link, point, kind, f"{verb.upper()} the file")

    def _waited(self, wait: Wait) -> None:
        if (point := Point(wait.chain, "wait", self.phase), wait.flags) not in self._seen:
            statement = self._add(
                wait.link, point, wait.name, "WAIT under the lock", wait.flags, wait.library
            )
            statement.began_at = wait.taken_at

    def _file_opened(self, link: Link, flags: tuple[str, ...]) -> None:
        stack = self._stacks.current()
        point = Point(stack.chain, "open", self.phase)
        if stack.chain and not stack.is_by_test and (point, flags) not in self._seen:
            self._add(link, point, "open", "OPEN the file", flags, stack.library)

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
        statement.stack, statement.is_in_migration = stack_of(link, library), migrations.are_running
        statement.thread, statement.at = native.get_ident(), clock.monotonic()
        recording = self._recording
        (recording.further if (point, flags) in self._seen else recording.statements).append(statement)
        self._seen.setdefault((point, flags), statement)
        return statement
