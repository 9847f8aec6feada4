import os
from pathlib import Path

import pipeline

from pytest_storage_invariants import Hold


class InMemory:
    def __init__(self, directory: Path, database: str = ":memory:") -> None:
        self.sink = directory / "delivered.txt"
        self.sink.touch()
        self.pipeline = pipeline.Pipeline(self.deliver, database)

    def deliver(self, lines: list[str]) -> None:
        with self.sink.open("a") as sink:
            sink.write("".join(f"{line}\n" for line in lines))
            sink.flush()
            os.fsync(sink.fileno())

    def write(self, key: str) -> None:
        self.pipeline.process([key])

    def keys(self) -> list[str]:
        return self.sink.read_text().splitlines()

    def close(self) -> None:
        self.pipeline.close()

    def write_many(self, keys: list[str]) -> None:
        self.pipeline.process(keys)

    def checkpoint(self) -> None:
        self.pipeline.checkpoint()

    def skipped_checkpoints(self) -> int:
        return self.pipeline.skipped_checkpoints

    def background(self, hold: Hold) -> None:
        connection = hold.before_commit(self.pipeline.window_connection())
        pipeline.close_window(connection, publish=lambda _total: hold("publish"))

    def cycle(self) -> None:
        self.pipeline.process(["heartbeat"])
        pipeline.close_window(self.pipeline.window_connection(), publish=lambda _total: None)


class OnDisk(InMemory):
    """The same pipeline, deployed so that its open window survives a restart."""

    def __init__(self, directory: Path) -> None:
        super().__init__(directory, str(directory / "pipeline.duckdb"))
