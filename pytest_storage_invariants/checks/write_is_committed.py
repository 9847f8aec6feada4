"""The check write.is_committed."""

from __future__ import annotations

from dataclasses import replace

from ..core import blame
from ..core.check import Check
from ..core.finding import Finding, Mark, Rank, advice, by_design, fails, holds
from ..core.fixes import Fix
from ..core.source_check import Description, Example, Observation, has_the_same_callers
from ..core.statement import Ending, Statement
from ..core.write import Write

CHECK = Check(
    id="write.is_committed",
    claim="Each write is committed, or rolled back on purpose.",
    fits_adapter=False,
    fix="Commit after the last write.",
)

EXAMPLE = Example(
    bad="""
        class Notes:
            def __init__(self, path):
                self.db = sqlite3.connect(path)
                self.db.execute("CREATE TABLE IF NOT EXISTS notes (text)")

            def save(self, text):
                self.db.execute("INSERT INTO notes VALUES (?)", [text])


        def connect(path):
            return Notes(path)
    """,
    good="""
        class Notes:
            def __init__(self, path):
                self.db = sqlite3.connect(path)
                self.db.execute("CREATE TABLE IF NOT EXISTS notes (text)")

            def save(self, text):
                with self.db:
                    self.db.execute("INSERT INTO notes VALUES (?)", [text])


        def connect(path):
            return Notes(path)
    """,
    test='db.save("hello")',
)

COMMIT = Fix(
    "Call the connection's `commit()` after the last write.",
    sqlite3="Write inside `with connection:`, which commits.",
    autocommit_off="Write inside `with connection:`, which commits.",
    autocommit_on="Run COMMIT after the last write.",
    apsw="Use `with connection:` in place of BEGIN, which commits.",
    aiosqlite="Call `await connection.commit()` after the last write.",
    django="Write inside `with transaction.atomic():`, and leave autocommit on.",
    sqlalchemy="Call `commit()` before the session or the connection closes, or write inside its `begin()`.",
)
COMMITTED = holds("the change was committed")
FLUSHED = holds("the session flushed the change")
ROLLED_BACK = holds("the change was rolled back on purpose")
CARRIED = by_design("the change was committed only along with that of a later call")
IN_THE_BACKGROUND = by_design("a thread of the source's own had yet to commit when the test ended")
LEFT_TO_CALLER = advice(
    "{name} leaves its change to {table} for its caller to commit, and no test does",
    habit="leaving the commit to the caller",
    fix=Fix("Check that each caller commits, and test one that does."),
)
SKIPS_COMMIT = advice(
    "in this test {name} ends before its commit, so its change to {table} is undone", fix=COMMIT
)
LOST = fails(
    "{name} never commits its change to {table}, which is lost when the connection closes",
    "data",
    Rank.IN_ORDINARY_USE,
    fix=COMMIT,
)

DESCRIPTION = Description(
    summary="A change is never committed.",
    bug="A connection sees its own uncommitted changes, so a test that reads back through the same "
    "connection passes. The changes are lost when the connection closes.",
    method="Your tests are watched. A change fails if it is neither committed nor rolled back when its "
    "connection is closed or given back to its pool, or when the test ends.",
    fixes={"": COMMIT},
    leaves_alone=[
        "A change that is rolled back on purpose holds, and so does one that the same callers commit in "
        "another test.",
        "A write that your test could have committed itself gives advice, since the commit may be the "
        "caller's job.",
    ],
    limits=[
        "An attribute that is set on an ORM's object and never flushed runs no SQL, and is not seen.",
    ],
)


def _is_committed_in(statement: Statement, other: Statement) -> bool:
    """A rollback in another test, as after an error, does not show that the change is ever stored."""
    is_stored = any(ending.fate in ("committed", "flushed") for ending in other.endings)
    return is_stored and has_the_same_callers(statement, other)


@Observation(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    on=("rows", "queued"),
    is_excused_by=_is_committed_in,
)
def is_committed(write: Write) -> Finding | None:
    statement, source = write.statement, write.source
    fates = {ending.fate for ending in statement.endings}
    commits = [ending for ending in statement.endings if ending.fate == "committed"]
    if write.is_relayed or statement.is_temporary:
        return None
    if commits:
        return CARRIED() if all(_is_by_chance(write, ending) for ending in commits) else COMMITTED()
    if "flushed" in fates:
        return FLUSHED()
    if fates == {"rolled back"} and not statement.error:
        return ROLLED_BACK()
    if "interrupted" in fates or not (fates & {"closed", "pending"} and write.control.test_passed):
        return None
    if source.chooses_memory(statement.connection, statement.chain):
        return None
    if statement.is_in_background and "closed" not in fates:
        return IN_THE_BACKGROUND()
    commits_later = any(source.place(line).commits_later for line in statement.chain)
    if commits_later and statement.test_expects_error:
        return None
    if statement.test_can_commit or _is_private(write.entry_point) or not write.is_own_connection:
        reason = LEFT_TO_CALLER
    else:
        reason = SKIPS_COMMIT if commits_later and "closed" in fates else LOST
    places = map(source.place, blame.without_helpers(statement.chain, source.place))
    site = next((it.function for it in places if not (it.wraps or _is_private(it.function))), "")
    return replace(reason(table=statement.table), site=site, marks=(Mark(statement.chain, "not committed"),))


def _is_by_chance(write: Write, commit: Ending) -> bool:
    """Return whether another call committed it, which did so for a write of its own."""
    if not (commit.at and commit.last_write):
        return False
    committer, last_writer = (
        blame.entry_point(it, write.source.place) for it in (commit.at, commit.last_write)
    )
    return committer == last_writer != write.entry_point


def _is_private(function: str) -> bool:
    """A private function may leave its commit to those that call it."""
    name = function.rpartition(":")[2].rpartition(".")[2]
    return name.startswith("_") and not name.endswith("__")
