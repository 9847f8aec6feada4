"""How the engines' files begin and are named. The child processes use this too, so it imports little."""

from __future__ import annotations

import os

from ...core.engines import EngineName

LOGS = ("-wal", "-journal", ".wal")
SIDECARS: dict[EngineName, tuple[str, ...]] = {
    "sqlite": ("-wal", "-shm", "-journal"),
    "duckdb": (".wal", ".wal.checkpoint", ".wal.recovery"),
}
"""The suffixes of the files that each engine keeps beside a database. The write-ahead log comes first."""


def engine_by_header(path: str) -> EngineName | None:
    """Never call this in a process that has the file open: closing it drops that process's locks."""
    with open(path, "rb") as file:
        header = file.read(16)
    return "sqlite" if header == b"SQLite format 3\0" else "duckdb" if header[8:12] == b"DUCK" else None


def is_wal(path: str | os.PathLike[str]) -> bool:
    """Whether a SQLite database is in WAL mode. This too drops the calling process's locks on it."""
    with open(path, "rb") as file:
        return file.read(20)[18:] == b"\2\2"
