"""A command-line program that is run once for each call. The sqlite3 shell stands in for yours."""

import subprocess
import time
from pathlib import Path


class Default:
    settings: tuple[str, ...] = ()

    def __init__(self, directory: Path) -> None:
        self.path = directory / "store.db"
        self.run("CREATE TABLE IF NOT EXISTS item (key TEXT PRIMARY KEY)")

    def run(self, sql: str) -> str:
        command = ["sqlite3", "-batch", "-bail", "-init", "/dev/null", self.path, *self.settings, sql]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def write(self, key: str) -> None:
        quoted = key.replace("'", "''")
        self.run(f"INSERT INTO item VALUES ('{quoted}')")

    def keys(self) -> list[str]:
        return self.run("SELECT key FROM item").splitlines()

    def close(self) -> None:
        """Nothing stays open between calls."""


class Tuned(Default):
    settings = (".timeout 5000", ".output /dev/null", "PRAGMA journal_mode = WAL", ".output")

    def __init__(self, directory: Path) -> None:
        """The switch to WAL ignores the busy timeout, so the first run is retried."""
        deadline = time.monotonic() + 5
        while True:
            try:
                super().__init__(directory)
                return
            except RuntimeError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
