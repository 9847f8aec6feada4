"""Follows the objects that the source gives a SQLAlchemy session. They run no SQL until it is flushed."""

from __future__ import annotations

import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any

from ....core.statement import Connection, Ending, Fate, Statement
from ....system.observe.patches import on_import

_VERBS = {"add": "INSERT", "add_all": "INSERT", "delete": "DELETE"}


class QueuedChanges:
    def __init__(self, record: Callable[[object, Connection, str], Statement | None]) -> None:
        """`record` is given the session, its database and the change's summary."""
        self._record = record
        self._of: weakref.WeakKeyDictionary[Any, dict[int, Statement]] = weakref.WeakKeyDictionary()
        self._waiting: list[dict[int, Statement]] = []
        """The same tables, which outlive a session that is dropped."""
        on_import({"sqlalchemy.orm.session": self._patch})

    def closed(self, session: Any) -> None:
        self._end(session, "interrupted" if isinstance(sys.exc_info()[1], Exception) else "closed")

    def test_ended(self) -> None:
        for statement in (it for queue in self._waiting for it in list(queue.values())):
            statement.endings.add(Ending("pending"))
        self._waiting, self._of = [], weakref.WeakKeyDictionary()

    def _patch(self, module: Any) -> None:
        session = module.Session
        for name, verb in _VERBS.items():
            self._after(session, name, functools.partial(self._queued, verb))
        self._after(session, "flush", lambda it: self._end(it, "flushed"))
        self._after(session, "expunge", lambda it: self._end(it, "rolled back"))
        self._after(session, "close", self.closed)
        self._after(module.SessionTransaction, "rollback", lambda it: self._end(it.session, "rolled back"))

    def _after(self, owner: Any, name: str, listen: Callable[[Any], None]) -> None:
        plain = getattr(owner, name)

        @functools.wraps(plain)
        def method(it: Any, /, *args: Any, **kwargs: Any) -> Any:
            try:
                result = plain(it, *args, **kwargs)
            except Exception:
                self._end(it, "interrupted")
                raise
            listen(it)
            return result

        setattr(owner, name, method)

    def _queued(self, verb: str, session: Any) -> None:
        states = session._new if verb == "INSERT" else session._deleted
        if not (state := next(reversed(states), None)):
            return
        try:
            dialect = session.get_bind(state.mapper).dialect
        except Exception:  # The session has no engine yet.
            return
        connection = Connection(dialect.name, made_in=getattr(dialect, "_invariants_maker", ()))
        summary = f"{verb} {getattr(state.mapper.local_table, 'name', 'a table').lower()}"
        if dialect.name in ("sqlite", "duckdb") and (statement := self._record(session, connection, summary)):
            if session not in self._of:
                self._waiting.append(self._of.setdefault(session, {}))
            self._of[session][id(statement)] = statement

    def _end(self, session: Any, fate: Fate) -> None:
        queue = self._of.get(session, {})
        while queue:
            queue.popitem()[1].endings.add(Ending(fate))
