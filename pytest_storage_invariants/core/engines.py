"""The two database engines, and the code through which an application uses them."""

from typing import Literal

EngineName = Literal["sqlite", "duckdb"]
StackName = Literal[
    "sqlite3",
    "autocommit_on",
    "autocommit_off",
    "apsw",
    "duckdb",
    "aiosqlite",
    "django",
    "sqlalchemy",
    "library",
]
"""`autocommit_on` is sqlite3 with `isolation_level=None` or `autocommit=True`, and `autocommit_off` is
sqlite3 with `autocommit=False`. `library` is any other package between the source and the driver."""

ENGINE_TITLES: dict[EngineName, str] = {"sqlite": "SQLite", "duckdb": "DuckDB"}
SQLITE: tuple[EngineName, ...] = ("sqlite",)
DUCKDB: tuple[EngineName, ...] = ("duckdb",)
BOTH = SQLITE + DUCKDB


def is_refusal(error: str) -> bool:
    """Return whether an engine's error says that another connection was in the way."""
    return "is locked" in error or "Cannot CHECKPOINT" in error
