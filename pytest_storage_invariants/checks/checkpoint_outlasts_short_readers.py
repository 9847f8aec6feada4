"""The check checkpoint.outlasts_short_readers."""

from ..core.check import Check
from ..core.engines import SQLITE
from ..core.settings import LINGER

CHECK = Check(
    id="checkpoint.outlasts_short_readers",
    claim="A reader that leaves shortly after a checkpoint met it does not defeat the checkpoint.",
    class_="liveness",
    engines=SQLITE,
    needs=("checkpoint",),
    needs_wal=True,
    settings=(LINGER,),
    scenario="Pins a reader, writes, and starts the checkpoint. Once an attempt has met the reader, the "
    "reader stays for `linger` and leaves. Every frame must be copied when the call ends.",
    limits="It shows patience for `linger`, not for the longest reader that you have.",
    fix="Use FULL, RESTART or TRUNCATE with a busy timeout, or retry a PASSIVE checkpoint briefly.",
)
