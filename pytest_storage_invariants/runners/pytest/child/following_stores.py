"""Follows each database of a test from its opening, and may first put another store in its place."""

from __future__ import annotations

import contextlib
import os
import re

from ....core.effects import Change, StoreHistory
from ....core.plan import FollowStores
from ....core.point import Phase
from ....core.statement import Statement
from ....system.drivers.links import Link
from .performer import Performer, Tools

_MOST_SNAPSHOTS = 30
_MAY_LOSE_VALUES = re.compile(r"(?is)(?!insert\b)|.*\b(?:replace|conflict|select)\b|.{200}")
"""Any change but a plain INSERT. A statement's text is cut short, so a long one may be an upsert."""


class FollowingStores(Performer):
    def __init__(self, action: FollowStores, tools: Tools) -> None:
        super().__init__(tools)
        self._action = action
        self._stores: dict[str, tuple[StoreHistory, Link]] = {}
        self._statements: list[tuple[StoreHistory, Statement, Change]] = []
        self._uncommitted: list[int] = []
        """The indexes of the statements whose changes no snapshot shows yet."""
        self._changed: set[str] = set()
        self._first_calls: dict[str, str] = {}

    def call_began(self, name: str) -> None:
        """Make the file of a SQLite store, since the application may look for it before opening it."""
        file, snapshot = self._action.file, self._action.snapshot
        is_due = len(self._stores) <= self._action.database and self._databases.is_private(file)
        if snapshot and snapshot.engine == "sqlite" and is_due and os.path.isdir(os.path.dirname(file)):
            with contextlib.suppress(FileExistsError), open(file, "xb") as new:
                new.write(snapshot.data)

    def opened(self, link: Link) -> None:
        file = self._databases.of(link).file
        if file not in self._stores:
            store = StoreHistory(file, is_given=len(self._stores) == self._action.database)
            self._stores[file] = store, link
            self._recording.stores.append(store)
            if store.is_given and self._action.snapshot:
                self._snapshots.put_back(self._action.snapshot, link)
                store.skip_reason = self._recording.skip_reason

    def before(self, link: Link, statement: Statement) -> None:
        if (file := statement.connection.file) not in self._stores:
            return
        store, stack = self._stores[file][0], self._databases.stacks.current()
        self._first_calls.setdefault(file, statement.call)
        line = stack.outside or next(iter(stack.chain), None)
        self._statements.append(
            (store, statement, Change(statement.text, statement.table, line, step=_next_step(store)))
        )
        if statement.point.kind in ("rows", "schema"):
            self._changed.add(file)
            self._uncommitted.append(len(self._statements) - 1)
        if statement.point.kind == "schema":  # Django's migrations have no frame of the project.
            is_by_project = bool(line) and not stack.is_by_test
            store.is_made_by_application |= is_by_project or "django_migrations" in statement.text

    def call_ended(self, name: str) -> bool:
        if self._recording.calls[name].outcome == "returned":
            self._take(name)
        return False

    def phase_ended(self, phase: Phase, error: str) -> None:
        calls = self._recording.calls
        self._take("" if error else phase)
        for file, (store, _) in self._stores.items():
            first = calls.get(self._first_calls.get(file, ""))
            store.opening_error = store.opening_error or (
                first.detail if first else error * (phase == "setup")
            )
            store.errors += [error, *(call.detail for call in calls.values())]
            store.changes = [
                change._replace(error=statement.error)
                for owner, statement, change in self._statements
                if owner is store and _is_worth_keeping(statement)
            ]

    def _note_commits(self) -> None:
        """A call may leave its changes for a later one to commit."""
        waiting, self._uncommitted = self._uncommitted, []
        for index in waiting:
            store, statement, change = self._statements[index]
            if statement.commit is None:
                self._uncommitted.append(index)
            else:
                self._statements[index] = store, statement, change._replace(step=_next_step(store))
                self._changed.add(statement.connection.file)

    def _take(self, after: str) -> None:
        self._note_commits()
        for file, (store, link) in self._stores.items():
            store.reached.update([after] if after else [])
            is_due = file in self._changed or (store.is_given and not store.snapshots)
            if is_due and (snapshot := self._snapshots.take(link)):
                del store.snapshots[_MOST_SNAPSHOTS:], store.taken_after[_MOST_SNAPSHOTS:]
                store.snapshots.append(snapshot)
                store.taken_after.append(after)
        self._changed.clear()


def _next_step(store: StoreHistory) -> int:
    return min(len(store.snapshots), _MOST_SNAPSHOTS)


def _is_worth_keeping(statement: Statement) -> bool:
    may_lose = statement.point.kind == "rows" and bool(_MAY_LOSE_VALUES.match(statement.text))
    return bool(statement.error) or statement.point.kind == "schema" or may_lose
