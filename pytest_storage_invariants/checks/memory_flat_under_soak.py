"""The check memory.flat_under_soak."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import Setting

WINDOWS = 4
"""How many windows in a row must be flat."""
CYCLES = Setting("cycles", "count", 2000, "how many cycles must stay flat", 1, duckdb_default=400)
ALLOWED = Setting("max_bytes_per_cycle", "size", 64, "the growth that is allowed", duckdb_default=8192)
MOST_WINDOWS = 8 * WINDOWS

CHECK = Check(
    id="memory.flat_under_soak",
    claim="After warm-up, resident memory does not grow with work that leaves the live data as it was.",
    needs=("cycle",),
    in_memory=BOTH,
    whole_store=True,
    settings=(CYCLES, ALLOWED),
    requires=(Ability.INSPECT_PROCESS, Ability.SEE_USE),
    scenario=f"Warms up for half of `cycles`, then runs `cycles` in {WINDOWS} windows. A window's growth is "
    "how far its lowest sample lies above that of every earlier window. All within the allowance passes. "
    "Otherwise a cache may still be filling, so that counts as warm-up too, and the soak goes on until "
    f"{WINDOWS} windows in a row are flat, and more than it took for any large step to come, or for "
    f"{MOST_WINDOWS // WINDOWS} times `cycles` in all. The last "
    f"twice `cycles` are then judged in {WINDOWS} parts: over the allowance in all of them fails, and a mix "
    "is inconclusive. So is a missing sample. A dead process fails.",
    limits="Only the adapter's own process is measured. A cache that takes longer than that to fill "
    "looks like a leak, and needs more `cycles`. A leak below the allowance passes, and one that "
    "fits in gaps that a native library left, or whose first step comes late, takes more `cycles` to show. "
    "DuckDB itself can grow by a few KiB in a cycle that checkpoints, hence its wider default.",
    fix="Look for what each cycle keeps: a list or cache with no bound, cursors or connections left open, "
    "or on DuckDB deleted rows that no checkpoint reclaims.",
)
