"""The check callers.safe_across_fork."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import SQLITE

CHECK = Check(
    id="callers.safe_across_fork",
    claim="A forked child's acknowledged writes are stored, even after its parent has closed.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    optional=True,
    requires=(Ability.FORK, Ability.SEE_USE),
    needs_second_process=True,
    scenario="Forks the process that has the store open. The child writes, the parent writes and closes, and "
    "the child writes again and ends without closing. Any of the child's writes may raise. Every "
    "acknowledged key must be stored, and the database must be sound.",
    limits="It is optional: a store that is never used across a fork need not promise this.",
    fix="Never carry a connection across a fork: open it after forking, or notice that the process id has "
    "changed and refuse. The child inherits no locks, so the parent's close deletes the log under it.",
)
