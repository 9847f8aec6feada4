"""An adapter. Its checkpoint drops the result row."""

import sqlite3


class NotesAdapter:
    def __init__(self, directory):
        self.db = sqlite3.connect(directory / "notes.db")
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute("CREATE TABLE IF NOT EXISTS notes (text)")

    def write(self, key):
        with self.db:
            self.db.execute("INSERT INTO notes VALUES (?)", (key,))

    def write_many(self, keys):
        with self.db:
            self.db.executemany("INSERT INTO notes VALUES (?)", [(key,) for key in keys])

    def keys(self):
        return [text for (text,) in self.db.execute("SELECT text FROM notes")]

    def checkpoint(self):
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self):
        self.db.close()
