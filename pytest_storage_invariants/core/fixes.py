"""The remedies that several checks share, each worded for the code that the application writes through.

A fix is one or two short sentences. `tests/suite/advice` applies each of these in each stack.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from .engines import StackName

_LIBRARY_TITLES = {"django": "Django", "sqlalchemy": "SQLAlchemy"}


@dataclass(frozen=True)
class Fix:
    """`usual` is for each stack that has no sentence of its own."""

    usual: str
    sqlite3: str = ""
    autocommit_on: str = ""
    autocommit_off: str = ""
    apsw: str = ""
    duckdb: str = ""
    aiosqlite: str = ""
    django: str = ""
    sqlalchemy: str = ""
    library: str = ""
    otherwise: str = ""
    """A second way out, in every stack."""
    changes_the_begin: bool = False
    """If so, the reader is told of a BEGIN that a library runs, which their own code does not show."""

    def text(self, stack: StackName, begun_in: str = "") -> str:
        """`begun_in` is the package that ran the transaction's BEGIN, if the source did not."""
        sentence = f"{getattr(self, stack) or self.usual} {self.otherwise}".rstrip()
        if begun_in and self.changes_the_begin:
            return f"The BEGIN is inside {_LIBRARY_TITLES.get(begun_in, begun_in)}. {sentence}"
        return sentence


ROLL_BACK = Fix(
    "Write inside `with connection:`, which rolls back on any error, and catch errors outside it.",
    autocommit_on="Put the writes and the COMMIT in a `try`. On any error, run ROLLBACK if "
    "`connection.in_transaction`, and raise.",
    apsw="Use `with connection:` in place of BEGIN and COMMIT, and catch errors outside it.",
    duckdb="On any error from a write, call `connection.rollback()` and raise. Commit after the `try`.",
    aiosqlite="Put the writes and the commit in a `try`. On any error, `await connection.rollback()` and "
    "raise.",
    django="Write inside `with transaction.atomic():`, and catch errors outside it.",
    sqlalchemy="Put the writes and the commit in a `try`. On any error, call the session's or the "
    "connection's `rollback()` and raise.",
    library="Write inside the library's transaction block, and catch errors outside it.",
)

ONE_TRANSACTION = Fix(
    "Make the changes inside one `with connection:`, with no commit between them.",
    autocommit_on="Run BEGIN before the first change and COMMIT after the last, or ROLLBACK on an error: in "
    "autocommit mode, `with connection:` begins nothing.",
    duckdb="Call `connection.begin()` before the first change and `commit()` after the last, or `rollback()` "
    "on an error.",
    aiosqlite="Run BEGIN before the first change, unless you have `autocommit=False`. Commit only after the "
    "last, or roll back on an error.",
    django="Make the changes inside one `with transaction.atomic():`.",
    sqlalchemy="Commit once, after the last change, or roll back on an error.",
    library="Make the changes inside one of the library's transaction blocks.",
)

SAFE_TO_RETRY = replace(ONE_TRANSACTION, otherwise="If it must commit in steps, make each safe to repeat.")

EXPLICIT_BEGIN = replace(
    ONE_TRANSACTION,
    sqlite3="Run BEGIN first inside `with connection:`, as sqlite3 begins no transaction for a schema "
    "change. Do not use `executescript` there, which commits.",
    aiosqlite="Run BEGIN first, as sqlite3 begins no transaction for a schema change. Commit after the last "
    "change, or roll back on an error.",
    django="Make the changes in one atomic migration, or run their SQL inside one `transaction.atomic()`.",
    sqlalchemy='Run `connection.exec_driver_sql("BEGIN")` first inside one `engine.begin()`, as sqlite3 '
    "begins no transaction for a schema change.",
)

LOCK_FIRST = Fix(
    "Run BEGIN IMMEDIATE before the first read, and COMMIT after the last write, or ROLLBACK on an error.",
    sqlite3="Read and write inside one `with connection:` that starts with BEGIN IMMEDIATE.",
    autocommit_off="Read and write inside one `with connection:` that starts with "
    '`connection.executescript("COMMIT; BEGIN IMMEDIATE")`, as `autocommit=False` has already begun.',
    aiosqlite="Run BEGIN IMMEDIATE before the first read, and commit after the last write, or roll back on "
    'an error. With `autocommit=False`, begin with `executescript("COMMIT; BEGIN IMMEDIATE")`.',
    django='Set `"transaction_mode": "IMMEDIATE"` in the database\'s OPTIONS (Django 5.1 or later), and read '
    "and write inside one `transaction.atomic()`.",
    sqlalchemy="Read and write in one transaction, and have the engine's `begin` event run "
    '`connection.exec_driver_sql("BEGIN IMMEDIATE")`, with `connect_args={"isolation_level": None}`.',
    library="Read and write in one transaction, and have the library begin it as IMMEDIATE.",
    changes_the_begin=True,
)

USE_WAL = Fix(
    "Run `PRAGMA journal_mode = WAL` right after connecting.",
    autocommit_off="Connect with `autocommit=True`, run `PRAGMA journal_mode = WAL`, and then set "
    "`connection.autocommit = False`.",
    aiosqlite="Run `PRAGMA journal_mode = WAL` right after connecting. With `autocommit=False`, run "
    '`executescript("COMMIT; PRAGMA journal_mode = WAL; BEGIN")`.',
    django='Set `"init_command": "PRAGMA journal_mode = WAL"` in the database\'s OPTIONS (Django 5.1 or '
    "later).",
    sqlalchemy="Run `PRAGMA journal_mode = WAL` in the engine's `connect` event.",
)

BUSY_TIMEOUT = Fix(
    "Pass `timeout=5` or more to `connect`.",
    apsw="Call `connection.set_busy_timeout(5000)` right after connecting.",
    django='Set `"timeout": 5` or more in the database\'s OPTIONS.',
    sqlalchemy='Pass `connect_args={"timeout": 5}` to `create_engine`.',
    library="Have the library run `PRAGMA busy_timeout = 5000` on each connection.",
)

CLEAN_UP = Fix("Undo in a `finally` what the call set up, such as a lock or a flag. Keep any worker running.")

LET_IT_THROUGH = Fix("Let the error reach the caller: remove the handler, or raise again from it.")

HAND_IT_BACK = Fix(
    "Hand the error back to the caller: from a thread or a task, through a future that it waits for."
)
