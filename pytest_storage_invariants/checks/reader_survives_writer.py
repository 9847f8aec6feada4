"""The check reader.survives_writer."""

from ..core.check import Check
from ..core.engines import SQLITE
from ..core.settings import STALL

CHECK = Check(
    id="reader.survives_writer",
    claim="Reads answer, without waiting, during another connection's exclusive write.",
    class_="liveness",
    engines=SQLITE,
    settings=(STALL,),
    scenario="A rival holds BEGIN EXCLUSIVE with a change. `keys()` must list every key without waiting.",
    limits="A `keys()` that answers from a cache never meets the rival, and is inconclusive.",
    fix="Use `PRAGMA journal_mode=WAL`, and keep writes and BEGIN IMMEDIATE out of the read path, "
    "set-up on connect included.",
)
