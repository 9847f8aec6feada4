"""The check open.converts_rollback_journal."""

from ..core.check import Check
from ..core.engines import SQLITE

CHECK = Check(
    id="open.converts_rollback_journal",
    claim="A store left with a rollback journal opens in WAL mode with every key.",
    engines=SQLITE,
    reopens=SQLITE,
    requires=(),
    scenario="Closes a store, switches its file to `journal_mode=DELETE`, then opens it, writes and lists. "
    "The file's header must say WAL.",
    limits="A store that never uses WAL mode fails this check; exempt it if that is your choice.",
    fix="Run `PRAGMA journal_mode=WAL` on every open, outside any transaction, not only for a new file.",
)
