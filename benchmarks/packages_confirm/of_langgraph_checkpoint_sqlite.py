import asyncio
import contextlib
import sqlite3

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.sqlite import AsyncSqliteStore, SqliteStore

from .faults import beside_reader, confirm, left_behind, race, reader, refusing

KEYS = "SELECT key FROM store"
LOCKED = "database is locked"
CONFIG = {"configurable": {"thread_id": "1", "checkpoint_ns": "", "checkpoint_id": "1"}}


class Opened:
    """A store or a saver from `from_conn_string`, whose methods are called without `await`."""

    def __init__(self, kind, path):
        self.loop, self.stack = asyncio.new_event_loop(), contextlib.AsyncExitStack()
        opening = kind.from_conn_string(path)
        enter = self.stack.enter_context if kind is SqliteStore else self.stack.enter_async_context
        self.store = self.wait(enter(opening))

    def wait(self, result):
        return self.loop.run_until_complete(result) if asyncio.iscoroutine(result) else result

    def call(self, name, *arguments, **options):
        return self.wait(getattr(self.store, name)(*arguments, **options))

    def commit(self):
        self.wait(self.store.conn.commit())

    def close(self):
        self.wait(self.stack.aclose())
        for task in asyncio.all_tasks(self.loop):
            task.cancel()
        self.wait(asyncio.sleep(0))


def whole(kind, name, *arguments, **options):
    def call(path):
        with contextlib.closing(Opened(kind, path)) as opened:
            opened.call(name, *arguments, **options)

    return call


def with_expired_item(path):
    whole(SqliteStore, "put", ("notes",), "old", {}, ttl=5)(path)
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE store SET expires_at = '2000-01-01'")


def left(kind, store, fault, query, *call):
    return left_behind(
        store, lambda path: Opened(kind, path), lambda it: it.call(*call), fault, Opened.commit, query
    )


def stores(kind, put):
    name, item = kind.__name__, (("notes",), "new", {})
    yield f"{name}.setup", "UNIQUE", race("", whole(kind, "setup"), "CREATE TABLE IF NOT EXISTS store \\(")
    seen = beside_reader(with_expired_item, whole(kind, put, *item), KEYS)
    yield f"{name}: a rollback journal", LOCKED, seen
    seen = left(kind, with_expired_item, reader, KEYS, put, *item)
    yield f"{name}: the batch", f"^raised .*{LOCKED}.*'new'", seen
    seen = left(kind, with_expired_item, reader, KEYS, "sweep_ttl")
    yield f"{name}.sweep_ttl", rf"^raised .*{LOCKED}.*\[\]", seen


def findings():
    yield from stores(SqliteStore, "put")
    yield from stores(AsyncSqliteStore, "aput")
    ready, held = whole(AsyncSqliteSaver, "setup"), f"another writer raised .*{LOCKED}"
    put = ("aput", CONFIG, empty_checkpoint(), {}, {})
    yield (
        "AsyncSqliteSaver.aput",
        held,
        left(AsyncSqliteSaver, ready, refusing("INSERT ON checkpoints"), "", *put),
    )
    put = ("aput_writes", CONFIG, [("channel", 1)], "task")
    yield (
        "AsyncSqliteSaver.aput_writes",
        held,
        left(AsyncSqliteSaver, ready, refusing("INSERT ON writes"), "", *put),
    )


confirm(findings())
