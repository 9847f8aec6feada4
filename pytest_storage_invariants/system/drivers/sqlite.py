"""What the watchers of sqlite3 and apsw share: attached files, and failing a statement as SQLite would."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

from ...core import sql
from . import attach
from .links import INJECTED, Link, Links

BACKUP = "UPDATE (backup)"
"""Stands for a backup, on the connection whose database it replaces."""
_DISK_ERRORS = {
    "failing": (f"disk I/O error ({INJECTED})", 10, "SQLITE_IOERR"),
    "full": (f"database or disk is full ({INJECTED})", 13, "SQLITE_FULL"),
}


@contextlib.contextmanager
def quietly(link: Link) -> Iterator[None]:
    was_quiet, link.quiet = link.quiet, True
    try:
        yield
    finally:
        link.quiet = was_quiet


def injected_error(links: Links, link: Link, statement: str) -> tuple[str, int, str]:
    """Leave a connection as a failure of this statement would. Return the error's text, code and name."""
    if disk := links.listener.disk_error:
        return _DISK_ERRORS[disk]
    if sql.may_commit(statement):
        return f"FOREIGN KEY constraint failed ({INJECTED})", 787, "SQLITE_CONSTRAINT_FOREIGNKEY"
    _take_write_lock(link)
    # Not a constraint error, which an application may rightly take to mean "already stored".
    return INJECTED, 1, "SQLITE_ERROR"


def _take_write_lock(link: Link) -> None:
    """Leave an open transaction holding the write lock, as a statement does that fails while it runs."""
    if link.in_transaction():
        with contextlib.suppress(Exception):
            for _, schema, _ in link.query("PRAGMA database_list"):
                # This begins a write and changes no row, in any vacuum mode.
                link.query(f'PRAGMA "{schema}".incremental_vacuum(1)')


def rehearse(link: Link, run: Callable[[], object]) -> int:
    """Run a statement, undo it, and give the number of rows that it changed. `total_changes` omits those."""
    ((before,),) = link.query("SELECT total_changes()")
    link.query("SAVEPOINT storage_invariants")
    try:
        with quietly(link), contextlib.suppress(Exception):
            run()
    finally:
        if link.in_transaction():
            link.query("ROLLBACK TO storage_invariants")
            link.query("RELEASE storage_invariants")
    ((after,),) = link.query("SELECT total_changes()")
    link.connection()._rehearsed += after - before
    return int(after - before)


def redirect_attach(links: Links, script: str, parameters: Any) -> str:
    def query(select: str) -> list[Any]:
        """On an unwatched connection of its own, since an async one would not answer on this thread."""
        import _sqlite3

        with contextlib.closing(_sqlite3.connect(":memory:")) as connection:
            return connection.execute(select, parameters or ()).fetchall()

    return attach.redirect(links, script, "sqlite", query)


def note_attached(links: Links, link: Link) -> None:
    """Record a connection's files after an ATTACH. One that only it could name is redirected here."""
    for _, schema, file in link.query("PRAGMA database_list"):
        path = file and os.path.realpath(os.fsdecode(file))
        if path and path not in link.paths:
            wanted = links.redirector.path_to_open(path, False)
            if wanted != path:
                name = os.fsdecode(schema).replace('"', '""')
                link.query(f'DETACH "{name}"')
                link.query(f'ATTACH {sql.quote(wanted)} AS "{name}"')
            link.paths.add(wanted)
    links.listener.opened(link)


def deferred_tables(query: Callable[[str], list[Any]]) -> set[str]:
    """The tables at either end of a foreign key that a connection checks only when it commits."""
    if not query("PRAGMA foreign_keys")[0][0]:
        return set()
    defers_all = query("PRAGMA defer_foreign_keys")[0][0]
    keys = query(
        """SELECT name, "table", sql FROM sqlite_master, pragma_foreign_key_list(name)"""
        f" WHERE {defers_all} OR instr(lower(sql), 'deferred')"
    )
    return {
        table.lower()
        for child, parent, definition in keys
        for table in (child, parent)
        if defers_all or "initially deferred" in " ".join(definition.lower().split())
    }
