"""Sees through SQLAlchemy and aiosqlite to the driver's connections."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from ....system.observe.patches import on_import

_INNER = {
    "aiosqlite": ("_connection", "_conn"),
    "duckdb_engine": ("_ConnectionWrapper__c",),
    "sqlalchemy": (
        "sync_session",
        "sync_connection",
        "_transaction",
        "_dbapi_connection",
        "dbapi_connection",
        "_connection",
    ),
}
"""For each package, the attributes in which its objects keep what they wrap."""


def on_release(listen: Callable[[object], None]) -> None:
    """Tell of each object that holds a connection which SQLAlchemy rolls back without having been asked.

    Tell too of one that is closed under an error, which the thread that does the closing cannot see.
    """

    def patch_closing(owner: Any, name: str) -> None:
        plain = getattr(owner, name)

        @functools.wraps(plain)
        async def close(holder: Any, *args: Any) -> Any:
            if isinstance(sys.exc_info()[1], Exception):
                listen(holder)
            return await plain(holder, *args)

        setattr(owner, name, close)

    def patch(module: Any) -> None:
        plain = module.DefaultDialect.do_rollback

        def do_rollback(dialect: Any, dbapi_connection: Any) -> None:
            if not _is_asked_for(sys._getframe(1)):
                listen(dbapi_connection)
            plain(dialect, dbapi_connection)

        module.DefaultDialect.do_rollback = do_rollback

    on_import(
        {
            "sqlalchemy.engine.default": patch,
            "sqlalchemy.ext.asyncio.session": lambda module: patch_closing(module.AsyncSession, "__aexit__"),
            "sqlalchemy.ext.asyncio.engine": lambda module: patch_closing(
                module.AsyncConnection, "__aexit__"
            ),
            "aiosqlite.core": lambda module: patch_closing(module.Connection, "close"),
        }
    )


def _is_asked_for(frame: FrameType | None) -> bool:
    while frame and frame.f_globals.get("__name__", "").startswith(("sqlalchemy", "duckdb_engine")):
        if frame.f_code.co_name in ("rollback", "_handle_dbapi_exception"):
            return True
        frame = frame.f_back
    return False


def leads_to(value: object, connection: object) -> bool:
    """Return whether an object is this connection or session, or wraps it."""
    if value is connection:
        return value is not None
    packages = (str(base.__module__).partition(".")[0] for base in type(value).__mro__)
    if not (names := next(filter(None, map(_INNER.get, packages)), None)):
        return False
    inner = [_attribute(value, name) for name in names]
    if type(value).__name__ == "SessionTransaction":
        inner = [entry[0] for entry in list(_attribute(value, "_connections").values())]
    elif type(value).__name__ == "Connection":  # Its transaction leads back to it.
        inner = [_attribute(value, name) for name in names if name != "_transaction"]
    return any(leads_to(wrapped, connection) for wrapped in inner if wrapped is not None)


def _attribute(value: object, name: str) -> Any:
    """Read an attribute without a proxy's `__getattr__`, which may open a connection."""
    try:
        return object.__getattribute__(value, name)
    except AttributeError:
        return None


def waiting_frames() -> Iterator[FrameType]:
    """Yield the frames of asyncio's tasks. A task that waits for aiosqlite's thread is on no stack."""
    tasks = sys.modules.get("asyncio.tasks")
    known = getattr(tasks, "_scheduled_tasks", None) or getattr(tasks, "_all_tasks", ())
    with contextlib.suppress(RuntimeError):  # Another thread has made a task meanwhile.
        for task in list(known):
            coroutine = task.get_coro()
            while frame := getattr(coroutine, "cr_frame", None):
                yield frame
                coroutine = coroutine.cr_await
