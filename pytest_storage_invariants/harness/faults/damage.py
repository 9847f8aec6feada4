"""Ways in which a store at rest becomes one that its engine cannot open."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..store import Store
from .protocol import Fault
from .rivals import hurried

MARK = "DAMAGED BY STORAGE INVARIANTS"
"""What the damage consists of, so that the damaged file can be recognised wherever it is moved."""

_DUCKDB_HEADERS = 3 * 4096
_DUCKDB_BLOCK = 2**18


@dataclass(frozen=True)
class Locked(Fault):
    kind = "a locked file"

    def label(self, store: Store) -> str:
        return "another process had the file locked"

    def apply(self, store: Store, undo: ExitStack) -> None:
        undo.enter_context(store.engine.locked())
        store.watch()
        undo.enter_context(hurried(store))

    def fired(self, store: Store) -> bool:
        return True


@dataclass(frozen=True)
class Damage(Fault):
    part: str
    """header, pages, schema (SQLite) or log (DuckDB)."""

    @property
    def kind(self) -> str:
        return {"pages": "damaged pages", "header": "a damaged header"}.get(
            self.part, f"an unreadable {self.part}"
        )

    def label(self, store: Store) -> str:
        return f"the store was left with {self.kind}"

    def target(self, store: Store) -> Path:
        return store.database.log if self.part == "log" else store.database.file

    def apply(self, store: Store, undo: ExitStack) -> None:
        if self.part == "schema":
            store.sqlite.add_unreadable_view(MARK)
            return
        with self.target(store).open("r+b") as file:
            for offset in self._offsets(store):
                file.seek(offset)
                file.write(MARK.encode())

    def fired(self, store: Store) -> bool:
        return MARK.encode() in self.target(store).read_bytes()

    def _offsets(self, store: Store) -> range:
        size = self.target(store).stat().st_size
        if self.part == "header":
            return range(1)
        if self.part == "log":  # Inside the first entry, whose checksum then fails.
            return range(_first_entry(self.target(store).read_bytes()), size)[:1]
        if store.database.engine == "sqlite":
            return range(100, 101)  # The root of the schema's tree.
        return range(_DUCKDB_HEADERS + 8, size, _DUCKDB_BLOCK)


def _first_entry(log: bytes) -> int:
    """DuckDB's log has a header that ends in two bytes of 255. Each entry has a size and a checksum first."""
    return log.index(b"\xff\xff") + 2 + 8
