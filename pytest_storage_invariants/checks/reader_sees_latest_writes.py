"""The check reader.sees_latest_writes."""

from ..core.check import Check
from ..core.engines import SQLITE

ROUNDS = 3

CHECK = Check(
    id="reader.sees_latest_writes",
    claim="A read shows what another process has written since the last one, and does not spoil the next "
    "write.",
    engines=SQLITE,
    reopens=SQLITE,
    whole_store=True,
    scenario="Calls `keys()`, has the application write in another process, and calls `keys()` and `write` "
    f"again; {ROUNDS} times, for a pool. The other process's key must be listed, and both writes must work.",
    limits="It does not fit a `keys()` that never asks the database, or a store that admits no second "
    "process.",
    fix="End every read: fetch all of its rows or close its cursor, and roll back before a connection goes "
    "back to a pool. An open read keeps its snapshot, and a write from that snapshot fails at once.",
)
