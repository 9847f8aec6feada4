"""The check write.is_atomic."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import BATCH, LOCK_FOR, STATEMENTS

CHECK = Check(
    id="write.is_atomic",
    claim="Failed or killed at any step, a write leaves all of its changes to the tables or none.",
    reopens=BOTH,
    whole_store=True,
    settings=(BATCH, STATEMENTS, LOCK_FOR),
    scenario="Makes the same `write`, and the same `write_many`, on copies of one store: killed before each "
    "statement in turn, and failed at each change in turn. After a reopening, the harness reads the tables "
    "and compares them with copies that had no write and an undisturbed one. Values that differ between such "
    "copies, like times and random ids, are not compared. Nor are tables that the write leaves as they were.",
    limits="Some stores commit a write in steps on purpose. The verdict names the tables, so that you can "
    "judge. A step whose only change is to a time or a random value is not seen, and nor are other files.",
    fix="Put every statement of the write in one transaction, and roll it back on any error.",
)
