"""Follows a traced run's transactions: which changes were committed together, and which are pending."""

from __future__ import annotations

from ....core import sql
from ....core.engines import is_refusal
from ....core.point import Chain, Point
from ....core.recording import Leftover
from ....core.statement import Statement
from ....system.drivers.links import Link
from ....system.drivers.transaction import BEGINNING, Transaction, acting
from .traced_call import TracedCall


class _Traced(Transaction[Statement]):
    def __init__(self, is_open: bool = False) -> None:
        super().__init__(is_open)
        self.is_aborted = False
        """DuckDB ends a transaction at its first error, and refuses everything until it is rolled back."""
        self.began: tuple[str, Chain] = ("", ())
        """In which call, and where."""
        self.entered: tuple[str, Chain] = ("", ())
        """The call and the outermost frame of the source's latest statement."""
        self.call_of_job: dict[object, TracedCall] = {}
        self.is_explicit = False
        self.begun_in = ""
        """The package through which an explicit BEGIN was run."""
        self.has_run = is_open
        self.locked_by: Statement | None = None
        self.running: Statement | None = None
        self.control: Chain | None = None
        """The place of a BEGIN, a COMMIT or the like that is running."""
        self.changes_before = 0


class TracedTransactions:
    def __init__(self) -> None:
        self.commits = 0
        self._of: dict[Link, _Traced] = {}

    def of(self, link: Link) -> _Traced:
        link = acting(link, self._of)
        if link not in self._of:
            is_open = link.engine == "sqlite" and link.in_transaction()
            self._of[link] = _Traced(is_open and not link.is_always_in_transaction())
        return self._of[link]

    def is_alive(self, link: Link) -> bool:
        is_relation = link.engine == "duckdb" and not link.paths and not link.in_memory
        return is_relation or link.is_alive

    def leftover(self, link: Link) -> Leftover | None:
        """A connection that is closed has rolled back."""
        if not self.is_alive(link):
            return None
        self.settle(link)
        transaction = self.of(link)
        tables = tuple(sorted({each.table for each in transaction.pending.values() if each.changed_rows}))
        holds_lock = link.engine == "sqlite" and transaction.locked_by is not None
        left = Leftover(tables, holds_lock, transaction.is_aborted, transaction.is_explicit)
        return left if transaction.is_open and any(left) else None

    def mark_pending(self) -> None:
        for link, transaction in list(self._of.items()):
            for each in list(transaction.pending.values()):
                each.is_pending = self.is_alive(link)

    def begin(self, link: Link, statement: Statement) -> None:
        transaction = self.of(link)
        is_tests_read = transaction.is_open and not (transaction.began[0] or transaction.locked_by)
        if (
            statement.call
            and is_tests_read
            and not transaction.savepoints
            and link.is_always_in_transaction()
        ):
            # The test's own SELECT would keep the call from waiting for a lock.
            link.renew_transaction()
            vars(transaction).update(vars(_Traced()))
        transaction.running, transaction.changes_before = statement, _total_changes(link)
        statement.opens_transaction = not transaction.has_run
        transaction.has_run = True
        is_earlier_read = transaction.began[0] != statement.call and not (
            transaction.locked_by or transaction.savepoints
        )
        if (
            (is_earlier_read or not transaction.is_open)
            and link.is_always_in_transaction()
            and link.in_transaction()
        ):
            transaction.began, transaction.is_open = (statement.call, statement.chain), True
        call, chain = transaction.began if transaction.is_open else (statement.call, statement.chain)
        if statement.chain:
            transaction.entered = (statement.call, statement.chain[-1:])
        statement.began_at = (chain or statement.chain[-1:]) if call == statement.call else ()
        statement.begun_in = transaction.begun_in
        if statement.point.kind in ("rows", "schema", "lock"):
            locker = transaction.locked_by = transaction.locked_by or statement
            statement.locked_by = locker.point if locker.call == statement.call else None

    def control(self, link: Link, statement: str, call: str, chain: Chain, library: str) -> None:
        """One of the CONTROL statements is about to run, though it may be the driver's own."""
        transaction, verb = self.of(link), sql.verb(statement, link.engine)
        if transaction.running and transaction.running.point.kind in ("rows", "schema"):
            self.settle(link)
        is_deferred_begin = verb == "begin" and not sql.takes_write_lock(statement)
        if is_deferred_begin and link.is_always_in_transaction() and not link.in_transaction():
            # The last transaction has just ended. The next one counts from its first statement.
            self.settle(link)
            return
        transaction.control = chain
        if verb in BEGINNING and not transaction.is_open:
            transaction.began = (call, chain)
            transaction.is_explicit = transaction.running is not None
            transaction.begun_in = library if transaction.is_explicit and library != "aiosqlite" else ""
        transaction.follow(verb, sql.savepoint(statement, link.engine))
        if link.engine == "duckdb" and verb not in ("begin", "start"):
            transaction.is_open = False

    def settle(self, link: Link, error: str = "") -> None:
        """Whatever was running on the connection has ended."""
        transaction = self.of(link)
        running, transaction.running = transaction.running, None
        control, transaction.control = transaction.control, None
        if running is None and control is None:
            return
        is_alive = self.is_alive(link)
        if link.engine == "sqlite":
            transaction.is_open = is_alive and link.in_transaction()
        if running and error:
            running.error = error
            if transaction.locked_by is running and is_refusal(error):
                transaction.locked_by = None
        elif running and running.point.kind in ("rows", "schema"):
            # SQLite counts the rows of a statement with RETURNING only when all have been fetched.
            if is_alive and link.engine == "sqlite" and running.point.kind == "rows":
                running.changed_rows |= _total_changes(link) != transaction.changes_before
            transaction.add(running)
        if error and link.engine == "duckdb":
            transaction.is_open &= not (running and running.point.kind == "commit")
            transaction.is_aborted, transaction.pending = transaction.is_open, {}
        if not transaction.is_open:
            if transaction.pending and not error:
                by = running.point if running and running.point.kind == "commit" else None
                self._commit(list(transaction.pending.values()), control, by)
            vars(transaction).update(vars(_Traced()))

    def _commit(self, changes: list[Statement], control: Chain | None, by: Point | None) -> None:
        for each in changes:
            each.commit, each.committed_by = self.commits, by
            each.committed_at = each.chain if control is None else control
        self.commits += 1


def _total_changes(link: Link) -> int:
    total = link.connection().total_changes if link.engine == "sqlite" else 0
    return int(total() if callable(total) else total)
