"""The three incidents, as edits that put each bug back into its example application."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from pytest_storage_invariants.adapter.run.runner import Adapter

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass(frozen=True)
class Incident:
    application: str
    adapter: str
    check: str
    fix: str
    bug: str
    evidence: str

    def fixed(self):
        return Adapter(f"{self.application}_adapter.py:{self.adapter}", EXAMPLES / self.application)

    def relived(self, folder):
        """A copy of the application under `folder`, with the bug in place of the fix."""
        root = shutil.copytree(EXAMPLES / self.application, folder / self.application)
        source = root / f"{self.application}.py"
        assert source.read_text().count(self.fix) == 1
        source.write_text(source.read_text().replace(self.fix, self.bug))
        return Adapter(self.fixed().name, root)


INCIDENTS = {
    "janitor": Incident(
        "dashboard",
        "Dashboard",
        "checkpoint.never_silently_noops",
        fix='busy, frames, copied = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()\n'
        "                if not busy:\n"
        "                    return",
        bug='db.execute("PRAGMA wal_checkpoint(TRUNCATE)")\n                return',
        evidence="busy=1",
    ),
    "watched fetch": Incident(
        "fetch",
        "Fetch",
        "writer.survives_readers",
        fix="        self._db.set_busy_timeout(BUSY_TIMEOUT_MS)\n        self._use_wal()\n",
        bug="",
        evidence="database is locked",
    ),
    "window": Incident(
        "pipeline",
        "InMemory",
        "pipeline.batch.independent_of_window_io",
        fix='if "Cannot CHECKPOINT" not in str(error):\n                raise',
        bug="raise",
        evidence="Cannot CHECKPOINT",
    ),
}
