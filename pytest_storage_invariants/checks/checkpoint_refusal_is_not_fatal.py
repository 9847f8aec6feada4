"""The check checkpoint.refusal_is_not_fatal."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB
from ..core.settings import BATCH, STALL, Setting

WRITES = Setting("writes", "count", 20, "the most writes from one checkpoint to the next", 1)

CHECK = Check(
    id="checkpoint.refusal_is_not_fatal",
    claim="Writes neither fail nor stall when DuckDB refuses the checkpoint that goes with them.",
    class_="liveness",
    engines=DUCKDB,
    in_memory=DUCKDB,
    settings=(WRITES, STALL, BATCH),
    requires=(Ability.CONNECT, Ability.SEE_USE),
    scenario="Writes until a write checkpoints. Then a sibling connection holds an uncommitted CREATE TABLE, "
    "and writing goes on until DuckDB has refused a checkpoint, with `write` and then with "
    "`write_many`. Every key must be stored.",
    limits="It does not fit an adapter whose `write` never checkpoints.",
    fix="Catch the TransactionException that says `Cannot CHECKPOINT`, count it and go on; the next "
    "checkpoint reclaims. FORCE CHECKPOINT waits for the other transaction, so it is no way out.",
)
