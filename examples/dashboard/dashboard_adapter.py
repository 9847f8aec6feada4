import sqlite3
from contextlib import closing
from pathlib import Path

import dashboard

from pytest_storage_invariants import Hold


class Dashboard:
    def __init__(self, directory: Path) -> None:
        self.events = dashboard.Events(directory)

    def write(self, key: str) -> None:
        self.events.record([key])

    def keys(self) -> list[str]:
        return self.events.names()

    def close(self) -> None:
        self.events.close()

    def checkpoint(self) -> None:
        dashboard.Janitor(self.events.path).sweep()

    def write_many(self, keys: list[str]) -> None:
        self.events.record(keys)

    def background(self, hold: Hold) -> None:
        dashboard.export(self.events.path, upload=lambda _names: hold("upload"))

    def cycle(self) -> None:
        self.events.record(["page view"])
        self.events.keep_latest(10)

    def backup(self, destination: Path) -> None:
        self.events.back_up(destination)

    restore = staticmethod(dashboard.restore)

    @staticmethod
    def create_old(directory: Path, keys: list[str]) -> None:
        with closing(sqlite3.connect(directory / dashboard.FILE)) as db, db:
            db.executescript(f"{dashboard.MIGRATIONS[0]}; PRAGMA user_version = 1")
            db.executemany("INSERT INTO events (name) VALUES (?)", [(key,) for key in keys])
