"""What a built-in check declares about itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .scene import Scene

Engine = Literal["sqlite", "duckdb"]
SQLITE: tuple[Engine, ...] = ("sqlite",)
DUCKDB: tuple[Engine, ...] = ("duckdb",)
BOTH = SQLITE + DUCKDB
ENGINE_NAMES: dict[Engine, str] = {"sqlite": "SQLite", "duckdb": "DuckDB"}


@dataclass(frozen=True)
class Setting:
    """A key under `with:`. A count is a whole number, a duration is in seconds, and a size is in bytes."""

    name: str
    kind: Literal["count", "duration", "size"]
    default: float
    meaning: str
    minimum: float = 0
    duckdb_default: float | None = None
    """Where DuckDB needs another default."""


@dataclass(frozen=True, kw_only=True)
class Check:
    id: str
    claim: str
    class_: Literal["safety", "liveness"]
    scenario: str
    limits: str
    fix: str
    engines: tuple[Engine, ...] = BOTH
    in_memory: tuple[Engine, ...] = ()
    """The engines on which it also fits a store in memory."""
    needs: tuple[str, ...] = ()
    """The optional operations without which it does not fit."""
    needs_wal: bool = False
    """On SQLite, it is about the write-ahead log."""
    reopens: tuple[Engine, ...] = ()
    """The engines on which it compares keys in a fresh process, and so needs them to survive a close."""
    settings: tuple[Setting, ...] = ()

    def __call__(self, script: Callable[[Scene], str]) -> Script:
        """Decorates the check's script, which returns what it showed or raises a finding."""
        return Script(self, script)


@dataclass(frozen=True)
class Script:
    check: Check
    run: Callable[[Scene], str]
