"""The two database engines."""

from typing import Literal

EngineName = Literal["sqlite", "duckdb"]

ENGINE_TITLES: dict[EngineName, str] = {"sqlite": "SQLite", "duckdb": "DuckDB"}
SQLITE: tuple[EngineName, ...] = ("sqlite",)
DUCKDB: tuple[EngineName, ...] = ("duckdb",)
BOTH = SQLITE + DUCKDB
