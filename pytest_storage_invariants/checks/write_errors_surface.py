"""The check write.errors_surface."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import BATCH, LOCK_FOR, STATEMENTS

CHECK = Check(
    id="write.errors_surface",
    claim="Under a lasting lock or a full disk, a write either raises or is stored.",
    reopens=BOTH,
    needs_syncs=True,
    cuts_writes=True,
    settings=(LOCK_FOR, BATCH, STATEMENTS),
    scenario="Calls `write` and `write_many` while every write to a file fails, with an I/O error and with "
    "a full disk, and on SQLite while a rival holds the write lock or, with a rollback journal, a read "
    "lock. Each sync of the write is failed in turn too, where it can be traced. A write that returns must "
    "be found by a fresh process. One that is still waiting after `lock_for` must end once the fault is "
    "lifted.",
    limits="A retry loop of your own that gives up silently only after more than `lock_for` is not caught.",
    fix="Let the error reach the caller. Across a writer thread, hand it back through a future, and fail "
    "the waiting callers if the thread dies.",
)
