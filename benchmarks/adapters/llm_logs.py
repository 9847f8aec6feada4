"""The log database of the `llm` command, which runs all of its migrations in a new store."""

import llm.cli
import sqlite_utils


class Logs:
    def __init__(self, directory):
        self.db = sqlite_utils.Database(directory / "logs.db")
        llm.cli.migrate(self.db)

    def write(self, key):
        self.db["conversations"].insert({"id": key, "name": key, "model": "none"})

    def keys(self):
        return [row["id"] for row in self.db["conversations"].rows]

    def close(self):
        self.db.close()
