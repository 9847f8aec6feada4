"""The check locks.never_dropped."""

from ..core.check import Check

CHECK = Check(
    id="locks.never_dropped",
    claim="A file lock that an open connection relies on is never dropped behind its back.",
    needs_second_process=True,
    scenario="Runs each operation that the adapter has in the store's own process, static ones included. "
    "After each, another process asks the kernel for the locks on the database and its `-shm`. "
    "Two builds of SQLite must not have the file open at once.",
    limits="It needs a lock at rest: an open connection to DuckDB, or to SQLite in WAL or exclusive mode.",
    fix="Never `open()`, hash or copy a live database or its `-shm` in a process that is connected to it: "
    "closing any descriptor drops all of that process's POSIX locks on the file. `os.stat` is safe. "
    "Open a file through one driver only: apsw and pysqlite3 usually bring their own build of SQLite.",
)
