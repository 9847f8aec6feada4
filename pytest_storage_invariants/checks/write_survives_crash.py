"""The check write.survives_crash."""

from ..core.check import Check
from ..core.settings import BATCH, STATEMENTS

CHECK = Check(
    id="write.survives_crash",
    claim="Killed at any point, the store reopens sound, with every acknowledged key and no half batch.",
    whole_store=True,
    cuts_writes=True,
    settings=(BATCH, STATEMENTS),
    scenario="Kills the process before each statement of a write in turn, and last just after the write "
    "returns; the same for `write_many`; then after two writes, and three. Without WAL mode, SQLite is also "
    "killed between the page writes of a commit that takes a new page. Each time a fresh process must list "
    "every acknowledged key, and a batch whole or not at all. SQLite must pass an integrity check.",
    limits="A kill is not a power cut: whatever reached the operating system survives, so "
    "`synchronous=OFF` passes. A queue that is drained by another process is not stopped.",
    fix="Commit before `write` returns, put a batch in one transaction, and keep the journal on disk "
    "(not OFF or MEMORY).",
)
