"""The check callers.safe_across_processes."""

from ..core.check import Check
from ..core.engines import SQLITE
from ..core.settings import BATCH, LINGER, STATEMENTS

CHECK = Check(
    id="callers.safe_across_processes",
    claim="Two processes can write to one store without losing a key that either acknowledged.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    scenario="Opens the store in two processes. Stops the first's `write`, and any `write_many`, before each "
    "statement in turn while the second writes. Either may be refused by a lock, and by nothing else. After "
    "both have closed, every acknowledged key must be stored.",
    limits="A store that a second process cannot open passes.",
    fix="Read, change and write back inside one BEGIN IMMEDIATE, or let one statement make the change. Never "
    "save a copy over the file while another process may have it open.",
)
