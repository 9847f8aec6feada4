"""The two database engines."""

from typing import Literal

EngineName = Literal["sqlite", "duckdb"]

ENGINE_TITLES: dict[EngineName, str] = {"sqlite": "SQLite", "duckdb": "DuckDB"}
SQLITE: tuple[EngineName, ...] = ("sqlite",)
DUCKDB: tuple[EngineName, ...] = ("duckdb",)
BOTH = SQLITE + DUCKDB


def is_refusal(error: str) -> bool:
    """Return whether an engine's error says that another connection was in the way."""
    return "is locked" in error or "Cannot CHECKPOINT" in error
