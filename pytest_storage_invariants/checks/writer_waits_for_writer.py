"""The check writer.waits_for_writer."""

from ..core.check import Check
from ..core.engines import SQLITE
from ..core.settings import BATCH, LINGER, STATEMENTS

CHECK = Check(
    id="writer.waits_for_writer",
    claim="A short write by another connection delays a write and does not fail it.",
    class_="liveness",
    engines=SQLITE,
    reopens=SQLITE,
    settings=(LINGER, BATCH, STATEMENTS),
    scenario="A rival takes the write lock. Once the write has met it, the rival stays for `linger` and "
    "commits, which outdates any snapshot that the write read from. The key must be stored. This is done for "
    "`write` and any `write_many`, and again before each later transaction of one that has several.",
    limits="It shows patience for `linger`, not for the longest write that you have.",
    fix="Set a busy timeout, and begin any transaction that reads before it writes with BEGIN IMMEDIATE: "
    "a deferred one fails at once, whatever the timeout.",
)
