"""Follows which call of the source holds SQLite's write lock.

A transaction that the test began does not count. Inside it, the source's savepoint stands for the
transaction that the source would have had by itself.
"""

from __future__ import annotations

import contextlib
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

from ....core import sql
from ....core.engines import is_refusal
from ....core.point import Chain, Kind
from ....system.drivers.links import Link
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
class _Scope:
    """An explicit transaction, or a savepoint."""

    name: str
    is_of_test: bool


@dataclass(eq=False)
class Hold:
    link: Link
    taken_at: Chain
    library: str
    scope: _Scope | None
    marks: list[object]
    """Of the call that took the lock, and of any that was waiting for that call to return."""
    is_granted: bool = False
    """False while the statement that takes the lock may still be turned away."""
    is_traced: bool = False
    waits_for_work: bool = False
    """Whether the call has waited for tasks or for jobs in a pool."""
    waits_of_work: list[Any] = field(default_factory=list)


class HeldLocks:
    def __init__(self, stacks: Stacks) -> None:
        self.is_in_transaction: Callable[[Link], bool] = lambda _link: False
        self.holds: dict[Link, Hold] = {}
        """Some may have ended. `current` drops those."""
        self._stacks = stacks
        self._scopes: dict[Link, list[_Scope]] = {}
        self._temporary: set[tuple[int, str]] = set()

    def current(self) -> list[Hold]:
        for link in [*self.holds, *self._scopes]:
            self._settle(link)
        return list(self.holds.values())

    def _settle(self, link: Link) -> None:
        if not self.is_in_transaction(link):
            self.holds.pop(link, None)
            self._scopes.pop(link, None)

    def returned(self, link: Link, error: Exception | None) -> None:
        self._settle(link)
        if (hold := self.holds.get(link)) and not hold.is_granted:
            hold.is_granted = True
            if error and is_refusal(str(error)):
                self.holds.pop(link, None)

    def control(self, link: Link, statement: str, verb: str) -> Hold | None:
        """A BEGIN, a COMMIT or the like is about to run. Return the hold that it begins for a decorator."""
        if link.engine != "sqlite":
            return None
        name = sql.savepoint(statement, "sqlite")
        scopes = self._scopes.setdefault(link, [])
        if verb in ("begin", "savepoint"):
            stack = self._stacks.current()
            decorator = None if stack.chain else self._decorator()
            scopes.append(_Scope(name, is_of_test=not (stack.chain or decorator)))
            if decorator and sql.takes_write_lock(statement):
                self.holds[link] = Hold(link, (), stack.library, scopes[-1], [mark(decorator)])
                return self.holds[link]
        elif verb == "release" and (named := [n for n, scope in enumerate(scopes) if scope.name == name]):
            del scopes[named[-1] :]
            if (hold := self.holds.get(link)) and hold.scope and hold.scope not in scopes:
                self.holds.pop(link, None)
        self._settle(link)
        return None

    def _decorator(self) -> FrameType | None:
        """Return the frame of a decorator such as `@transaction.atomic`, if it wraps the source."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_filename == contextlib.__file__ and frame.f_code.co_name == "inner":
                code = getattr(frame.f_locals.get("func"), "__code__", None)
                return frame if code and self._stacks.roles[code.co_filename] == "source" else None
        return None

    def writes(self, link: Link, statement: str, kind: Kind, stack: Stack) -> Hold | None:
        """The source is about to run a statement that takes the lock. Return the hold, if that is new."""
        if link.engine != "sqlite" or self._is_temporary(link, statement, kind):
            return None
        scopes = self._scopes.get(link, [])
        scope = next((scope for scope in scopes if not scope.is_of_test), None)
        begins_itself = kind == "rows" and not (link.is_apsw or link.never_begins())
        if not scope and (scopes or not (begins_itself or link.is_always_in_transaction())):
            return None
        call, earlier = mark(stack.root) if stack.root else CallMark(), self.holds.get(link)
        if earlier and (call in earlier.marks or not earlier.taken_at):
            return None
        hold = self.holds[link] = Hold(link, stack.chain, stack.library, scope, [call])
        return hold

    def _is_temporary(self, link: Link, statement: str, kind: Kind) -> bool:
        """A temporary table is in a database of the connection's own."""
        words = statement[:200].lower().replace("(", " ").split()
        if kind == "schema" and words[1:2] in (["temp"], ["temporary"]):
            name = next((word for word in words[3:] if word not in ("if", "not", "exists")), "")
            self._temporary.add((link.serial, name.strip('"`[]')))
            return True
        names = (word.strip('"`[];') for word in words[1:5])
        return any(name.startswith("temp.") or (link.serial, name) in self._temporary for name in names)

    def follow_sessions(self, module: Any) -> None:
        """A SQLAlchemy session that has joined a connection's transaction commits with no statement."""
        plain = module.SessionTransaction.close

        def close(transaction: Any, *args: Any, **kwargs: Any) -> Any:
            if transaction.parent is None and hasattr(transaction.session.bind, "in_transaction"):
                self.holds = {link: it for link, it in self.holds.items() if it.library != "sqlalchemy"}
            return plain(transaction, *args, **kwargs)

        module.SessionTransaction.close = close
