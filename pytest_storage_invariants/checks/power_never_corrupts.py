"""The check power.never_corrupts."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import BATCH, DISK_STATES

SCENARIO = (
    "Traces an existing store while it opens, writes long keys, writes any batch, checkpoints, writes and "
    "closes. Works out each state that the disk may be in just before a sync and at each acknowledgement, "
    "by the [crash model](tracing.md#the-crash-model), and opens each in a fresh process."
)
LIMITS = (
    "It needs [tracing](tracing.md). The first creation of the store is not cut. The disk is assumed to "
    "honour a sync and never to tear one write."
)

CHECK = Check(
    id="power.never_corrupts",
    claim="After a power cut at any point the store opens, is sound, and holds no half batch.",
    reopens=BOTH,
    whole_store=True,
    needs_syncs=True,
    cuts_writes=True,
    settings=(BATCH, DISK_STATES),
    scenario=f"{SCENARIO} It must be sound, list the keys of the existing store, and hold a batch whole or "
    "not at all.",
    limits=f"{LIMITS} The latest writes may be lost.",
    fix="On SQLite, keep the journal on disk and `synchronous` at NORMAL or above. Sync a file of your own "
    "before you rename it into place.",
)
