"""A store with the costs of a real application: a slow import, and 100 statements in its first opening."""

import time

from benchmarks.stores import OneSecond

MAGIC = b"\x89heavy\r\n"
IMPORT_SECONDS = 2.5
TABLES = 50


def _compute_for(seconds: float) -> None:
    """Stands for importing a large framework, which keeps a core busy."""
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(10_000))


_compute_for(IMPORT_SECONDS)


class Heavy(OneSecond):
    """Each statement commits by itself, so every one leaves the disk in a new state."""

    def migrate(self):
        if self.version() < 2:
            for number in range(TABLES):
                self.db.execute(f"CREATE TABLE IF NOT EXISTS table_{number} (id INTEGER PRIMARY KEY, name)")
                self.db.execute(f"CREATE INDEX IF NOT EXISTS index_{number} ON table_{number} (name)")
        super().migrate()
