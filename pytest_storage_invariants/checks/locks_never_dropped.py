"""The check locks.never_dropped."""

from __future__ import annotations

from dataclasses import replace

from ..core.check import Check
from ..core.finding import Finding, Mark, Rank, fails, holds
from ..core.fixes import Fix
from ..core.lock_use import AS_A_FILE
from ..core.source_check import Description, Example, Observation
from ..core.write import Write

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

EXAMPLE = Example(
    bad="""
        def size(path):
            with open(path, "rb") as file:
                return len(file.read())
    """,
    good="""
        def size(path):
            return os.stat(path).st_size
    """,
    test="assert app.size(path)",
)

LEAVE_TO_THE_ENGINE = Fix(
    "Close every connection first, or leave the file to the engine: copy it with `VACUUM INTO`, and ask "
    "`os.stat` for its size.",
    duckdb="Close every connection first, or leave the file to the engine: copy it with "
    "`COPY FROM DATABASE`, and ask `os.stat` for its size.",
)
ONE_DRIVER = Fix(
    "Open the file through one driver only. Two builds in one process cannot see each other's locks."
)

KEPT = holds("it opened the database through one build of its engine")
OPENED_AS_A_FILE = fails(
    "{name} drops the locks of an open database by opening its file, so another process can damage it",
    "data",
    Rank.BY_A_RACE,
    fix=LEAVE_TO_THE_ENGINE,
)
TWO_BUILDS = fails(
    "{name} opens a database that another build of SQLite has open, which can lose commits or damage it",
    "data",
    Rank.BY_A_RACE,
    fix=ONE_DRIVER,
)

DESCRIPTION = Description(
    summary="Opening a live database as a plain file drops the engine's locks.",
    bug="Closing any descriptor of a file drops all of the process's POSIX locks on that file. If you read, "
    "hash or copy a database while you are connected to it, another process can then damage it. Two builds "
    "of SQLite in one process do the same to each other.",
    method="Your tests are watched. A function fails if it opens a connected database's file by other means "
    "than the engine, or through a second build of SQLite.",
    fixes={
        "If the database is opened as a file": LEAVE_TO_THE_ENGINE,
        "If two builds of SQLite open it": ONE_DRIVER,
    },
    leaves_alone=[
        "`os.stat` opens nothing. Opening the file is also safe once every connection is closed.",
        "A connection that the test opened is not judged.",
    ],
    limits=[
        "The connection must hold a lock at rest, as it does on DuckDB, and on SQLite in WAL or exclusive "
        "mode.",
        "A file that Python opens counts as closed again. A file that native code opens is not seen.",
        "`--assume one_process` leaves this check out.",
    ],
)


@Observation(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    on=("open",),
)
def never_dropped(write: Write) -> Finding | None:
    """The statement's connection is the new one, or else the one that loses its locks."""
    statement = write.statement
    if not statement.flags:
        return KEPT()
    if not write.is_own_connection:
        return None
    if AS_A_FILE in statement.flags:
        finding, label = OPENED_AS_A_FILE(), "closing this file drops all of the process's locks on it"
    else:
        finding, label = TWO_BUILDS(), "this is the second build"
    line = statement.connection.opened_at
    opened_at = (line,) if line and write.source.role(line) == "source" else ()
    marks = (Mark(statement.chain, label), Mark(opened_at, "this connection is still open"))
    return replace(finding, marks=marks)
