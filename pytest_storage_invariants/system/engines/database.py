"""One database of a store, and what it holds."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ...core.endings import Inconclusive
from ...core.engines import EngineName
from .files import SIDECARS, engine_by_header

Query = Callable[[str], list[Any]]
"""Runs statements, and gives the rows of the last."""

_SCRATCH_FOLDERS = {"duckdb": (".tmp",)}


@dataclass(frozen=True)
class Database:
    engine: EngineName
    path: Path | None
    """None when it lives in memory."""
    catalog: str = ""
    family: int = 0
    written: bool = True

    @property
    def file(self) -> Path:
        if self.path is None:
            raise Inconclusive("this needs a database file, and the store is in memory")
        return self.path

    @property
    def log(self) -> Path:
        """The write-ahead log."""
        return self.sidecars()[0]

    def sidecar(self, suffix: str) -> Path:
        return Path(f"{self.file}{suffix}")

    def sidecars(self) -> list[Path]:
        """Every file that the engine may keep beside the database."""
        return list(map(self.sidecar, SIDECARS[self.engine] + _SCRATCH_FOLDERS.get(self.engine, ())))


class Usage(NamedTuple):
    """How much a database holds."""

    rows: dict[str, int]
    bytes: dict[str, int]
    """For each table, the length of all its values."""
    pages: int
    """Those in use. Zero where the engine cannot say between checkpoints."""


def databases_under(directory: Path) -> list[Database]:
    """The files that begin as a database does. Never call this in a process that has one of them open."""
    found = []
    for path in sorted(directory.rglob("*")):
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if path.is_file() and not path.is_symlink() and (engine := engine_by_header(str(path))):
                found.append(Database(engine, path))
    return found


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
