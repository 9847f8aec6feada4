"""A rival for one statement: the harness's rival process on SQLite, a sibling connection on DuckDB."""

from __future__ import annotations

import contextlib
import threading
from typing import Any

from ...process import native
from ...process.wire import Channel
from ...watch.duckdb import DuckDBDriver
from ...watch.links import Link, Links


class Rival:
    def __init__(self, channel: Channel, links: Links, duckdb: DuckDBDriver) -> None:
        self._channel = channel
        self._links = links
        self._duckdb = duckdb
        self._turn: threading.Lock = native.allocate_lock()
        self._sibling: Any = None
        self.is_holding = False

    def take(self, fault: str, link: Link, path: str) -> str:
        """Gives the reason why it could not, or nothing."""
        refusal = (
            self._take_on_duckdb(fault, link) if link.engine == "duckdb" else self._ask("take", fault, path)
        )
        self.is_holding = not refusal
        return str(refusal)

    def release(self) -> bool:
        """On SQLite, gives whether the log still has frames that a checkpoint could not copy."""
        with self._turn:
            was_holding, self.is_holding = self.is_holding, False
            if was_holding and self._sibling:
                with contextlib.suppress(Exception):  # It dies with the connection that it came from.
                    self._duckdb.plain["close"](self._sibling)
                return False
            return was_holding and bool(self._ask("release"))

    def _take_on_duckdb(self, fault: str, link: Link) -> str:
        plain = self._duckdb.plain
        others = (each.connection() for each in list(self._links.open.values()) if each.engine == "duckdb")
        try:
            self._sibling = plain["cursor"](link.connection() or next(others))
            plain["execute"](self._sibling, "BEGIN")
            work = (
                "FROM duckdb_tables()"
                if fault == "reader"
                else "CREATE TABLE storage_invariants_rival (i INT)"
            )
            plain["fetchall"](plain["execute"](self._sibling, work))
        except Exception as error:
            return f"no sibling connection could be made: {error}"
        return ""

    def _ask(self, *request: object) -> Any:
        self._channel.send("note", "rival", request)
        return self._channel.receive()[2][0]
