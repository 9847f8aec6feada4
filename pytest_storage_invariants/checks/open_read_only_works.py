"""The check open.read_only_works."""

from ..core.check import Check
from ..core.engines import SQLITE

CHECK = Check(
    id="open.read_only_works",
    claim="A read-only look sees every key, with or without a live writer, and changes no data.",
    engines=SQLITE,
    needs=("inspect",),
    reopens=SQLITE,
    requires=(),
    scenario="Calls `inspect` from another process on a closed store, whose pages must not change; on a live "
    "one with keys that are only in the log; and during a rival's write.",
    limits="Read-only permissions on the directory are not tried, as root ignores them.",
    fix="Open with `file:...?mode=ro`. Do not use `immutable=1` or a copy of the file, which miss the log, "
    "and run no set-up or migration on that path.",
)
