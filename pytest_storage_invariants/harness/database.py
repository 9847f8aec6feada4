"""Picks the database to contend for, among those that the application opened."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .check import Engine
from .findings import Inconclusive

_SIDECARS = {"sqlite": ("-wal", "-shm", "-journal"), "duckdb": (".wal", ".tmp")}


class NoDatabase(Inconclusive):
    """The application has not connected to a database of its store, or not yet."""


@dataclass(frozen=True)
class Database:
    engine: Engine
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

    def sidecar(self, suffix: str) -> Path:
        return Path(f"{self.file}{suffix}")

    def sidecars(self) -> list[Path]:
        """Every file that the engine may keep beside the database."""
        return [self.sidecar(suffix) for suffix in _SIDECARS[self.engine]]


def choose(seen: list[tuple[Any, ...]], choice: str | None, directory: Path) -> Database:
    found = [Database(engine, path and Path(path), *rest) for engine, path, *rest in seen]
    found = list({each.path or (each.family, each.catalog): each for each in found}.values())
    elsewhere = [each for each in found if each.path and not each.path.is_relative_to(directory)]
    # A connection in memory that holds nothing is a library's scratch pad, or DuckDB's default catalog.
    candidates = [each for each in found if each not in elsewhere and (each.path or each.written)]
    if not candidates and elsewhere:
        raise NoDatabase(
            f"the adapter opened {elsewhere[0].path}, and the harness touches nothing outside the "
            "directory that it gives to __init__; open the store under that directory"
        )
    if not candidates:
        raise NoDatabase("the adapter was not seen to open a database with sqlite3, apsw or duckdb")
    names = ", ".join(_name(each, directory) for each in candidates)
    if choice is not None:
        candidates = [each for each in candidates if _is_named(each, choice, directory)]
        if not candidates:
            raise Inconclusive(f"the adapter's `database` is {choice!r}, but it opened only {names}")
    if len(candidates) > 1:
        raise Inconclusive(f"the adapter opened {names}; choose one with a `database` attribute")
    return candidates[0]


def _name(database: Database, directory: Path) -> str:
    return str(database.path.relative_to(directory)) if database.path else database.catalog


def _is_named(database: Database, choice: str, directory: Path) -> bool:
    if database.path is None:
        return choice == database.catalog or choice.startswith(":memory:")
    return choice in (database.catalog, database.path.stem) or (directory / choice).resolve() == database.path
