"""Follows the watched run's transactions, cheaply: how each write ends, and which call holds the write lock.

In a transaction that the test began, the source's savepoint stands for the transaction that the source would
have had by itself.
"""

from __future__ import annotations

import contextlib
import sys
import traceback
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ....core import sql
from ....core.engines import is_refusal
from ....core.point import Chain
from ....core.statement import Ending, Fate, Statement
from ....system.drivers.links import Link
from ....system.drivers.transaction import BEGINNING, Transaction, acting
from . import pools
from .stacks import Stack, Stacks


class CallMark:
    """A trace function that identifies a running frame. Keeping the frame would keep its locals alive."""

    is_from_test = True
    """With this, `Stacks` passes it on to the tasks and the jobs that the frame starts."""

    def __call__(self, *_: object) -> None:
        return None


def mark(frame: FrameType) -> object:
    if frame.f_trace is None:
        frame.f_trace, frame.f_trace_lines = CallMark(), False
    return frame.f_trace


@dataclass(eq=False)
class Hold:
    """A call of the source holds SQLite's write lock."""

    link: Link
    taken_at: Chain
    library: str
    is_explicit: bool
    """Whether the source spelled out a BEGIN or a SAVEPOINT."""
    marks: list[object]
    """Of the call that took the lock, and of any that was waiting for that call to return."""
    is_granted: bool = False
    """False while the statement that takes the lock may still be turned away."""
    is_traced: bool = False
    waits_for_work: bool = False
    """Whether the call has waited for tasks or for jobs in a pool."""
    waits_of_work: list[Any] = field(default_factory=list)


class _Watched(Transaction[Statement]):
    has_begin = False
    """Whether a BEGIN was spelled out. The driver's own is not seen."""
    is_the_tests = False
    """It was begun around the source, as by Django's TestCase."""
    own_depth: int | None = None
    """The number of savepoints just after the source's outermost BEGIN or SAVEPOINT."""
    last_write: Chain = ()
    hold: Hold | None = None


class WatchedTransactions:
    def __init__(self, stacks: Stacks) -> None:
        self._stacks = stacks
        self._of: dict[Link, _Watched] = {}

    def holds(self) -> list[Hold]:
        return [it.hold for link, it in list(self._of.items()) if it.hold and link.is_alive]

    def is_open(self, link: Link) -> bool:
        return link in self._of and link.is_alive

    def changes(self, link: Link, statement: Statement, stack: Stack) -> Hold | None:
        """The source is about to change rows or the schema, or to take the lock. Return any new hold."""
        transaction = self._of.get(acting(link, self._of)) or self._of.setdefault(link, _Watched())
        if is_write := statement.point.kind == "rows":
            transaction.add(statement)
            transaction.last_write = statement.chain
        if link.engine != "sqlite" or statement.is_temporary:
            return None
        if not (is_explicit := transaction.own_depth is not None):
            begins_itself = is_write and not (link.is_apsw or link.never_begins())
            is_in_the_tests = transaction.has_begin or transaction.savepoints
            if is_in_the_tests or not (begins_itself or link.is_always_in_transaction()):
                return None
        call, earlier = mark(stack.root) if stack.root else CallMark(), transaction.hold
        if earlier and (call in earlier.marks or not earlier.taken_at):
            return None
        transaction.hold = Hold(link, stack.chain, stack.library, is_explicit, [call])
        return transaction.hold

    def control(self, link: Link, statement: str, verb: str) -> Hold | None:
        """A BEGIN, a COMMIT or the like is about to run. Return the hold that it begins for a decorator."""
        name = sql.savepoint(statement, link.engine)
        if verb in BEGINNING:
            return self._begin(link, statement, verb, name)
        if not name:
            self._end(link, "committed" if verb in ("commit", "end") else "rolled back")
        elif transaction := self._of.get(link):
            for write in transaction.follow(verb, name):
                write.endings.add(Ending("rolled back"))
            if len(transaction.savepoints) < (transaction.own_depth or 0):
                transaction.own_depth = None
                if transaction.hold and transaction.hold.is_explicit:
                    transaction.hold = None
        return None

    def _begin(self, link: Link, statement: str, verb: str, name: str) -> Hold | None:
        stack, is_new = self._stacks.current(), link not in self._of
        transaction = self._of.setdefault(link, _Watched())
        if verb != "savepoint":
            self._note_fate(transaction, "committed")  # A script commits before it starts.
            transaction.pending, transaction.has_begin = {}, True
        if is_new or verb != "savepoint":
            transaction.is_the_tests = _is_around_the_source(stack)
        transaction.follow(verb, name)
        decorator = None if stack.chain or link.engine != "sqlite" else self._decorator()
        if transaction.own_depth is None and (stack.chain or decorator):
            transaction.own_depth = len(transaction.savepoints)
        if decorator and sql.takes_write_lock(statement):
            transaction.hold = Hold(link, (), stack.library, True, [mark(decorator)])
            return transaction.hold
        return None

    def _decorator(self) -> FrameType | None:
        """Return the frame of a decorator such as `@transaction.atomic`, if it wraps the source."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_filename == contextlib.__file__ and frame.f_code.co_name == "inner":
                code = getattr(frame.f_locals.get("func"), "__code__", None)
                return frame if code and self._stacks.roles[code.co_filename] == "source" else None
        return None

    def returned(self, link: Link, step: str, error: Exception | None) -> None:
        if not (transaction := self._of.get(link)):
            return
        if (hold := transaction.hold) and not hold.is_granted:
            hold.is_granted = True
            if error and is_refusal(str(error)):
                transaction.hold = None
        if link.engine == "duckdb":
            is_open = transaction.has_begin and not error
        elif step in ("COMMIT", "ROLLBACK") and link.is_always_in_transaction():
            is_open = False
        else:
            try:
                is_open = link.in_transaction()
            except Exception:  # The connection is closed, or belongs to another thread.
                return
        if not is_open:
            self._end(link, "rolled back" if error or step == "ROLLBACK" else "committed")
        elif error:
            for write in list(transaction.pending.values()):
                write.endings.add(Ending("interrupted"))

    def closed(self, link: Link) -> None:
        """The connection is being closed, or given back to its pool, which undoes what is pending."""
        self._end(link, "interrupted" if isinstance(sys.exc_info()[1], Exception) else "closed")

    def released(self, holder: object) -> None:
        for link in list(self._of):
            if pools.leads_to(holder, link.connection()):
                self.closed(link)

    def follow_sessions(self, module: Any) -> None:
        """A SQLAlchemy session that has joined a connection's transaction commits with no statement."""
        plain = module.SessionTransaction.close

        def close(ending: Any, *args: Any, **kwargs: Any) -> Any:
            if ending.parent is None and hasattr(ending.session.bind, "in_transaction"):
                for transaction in list(self._of.values()):
                    if transaction.hold and transaction.hold.library == "sqlalchemy":
                        transaction.hold = None
            return plain(ending, *args, **kwargs)

        module.SessionTransaction.close = close

    def test_ended(self) -> None:
        for link, transaction in list(self._of.items()):
            for write in list(transaction.pending.values()):
                write.endings.add(Ending("wrapped" if transaction.is_the_tests else "pending"))
            transaction.pending, transaction.hold = {}, None
            transaction.savepoints = [(name, 0) for name, _ in transaction.savepoints]
            if not link.is_alive:
                self._of.pop(link, None)

    def _end(self, link: Link, fate: Fate) -> None:
        if transaction := self._of.pop(link, None):
            self._note_fate(transaction, fate)

    def _note_fate(self, transaction: _Watched, fate: Fate) -> None:
        writes = list(transaction.pending.values())
        if transaction.is_the_tests and fate != "committed":
            fate = "wrapped"
        last = transaction.last_write
        at = self._stacks.current().chain if any(write.chain != last for write in writes) else ()
        for write in writes:
            write.endings.add(Ending(fate, at, () if transaction.has_begin else last))


def _is_around_the_source(stack: Stack) -> bool:
    """A framework's transaction around a view is the application's, though it has no source frame."""
    if stack.chain and not stack.is_by_test:
        return False
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "_enter_atomics":
        frame = frame.f_back
    return frame.f_code.co_name == "_enter_atomics" or not stack.library
