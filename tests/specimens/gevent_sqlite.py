"""SQLite stores in a process that gevent has patched. Their verdicts are in `sqlite_reach.UnderGevent`."""

from gevent import monkey

monkey.patch_all()

from .sqlite_broken import ReadsInsideBeginImmediate  # noqa: E402
from .sqlite_correct import WriteBehind as QueuesForAGreenlet  # noqa: E402
from .sqlite_store import Store  # noqa: E402

__all__ = ["QueuesForAGreenlet", "ReadsInsideBeginImmediate", "Store"]
