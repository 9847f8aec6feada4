from contextlib import closing
from pathlib import Path

import apsw
import fetch

from pytest_storage_invariants import Hold


def download(url: str) -> bytes:
    return f"<h1>{url}</h1>".encode()


class Fetch:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.pages = fetch.Pages(directory)

    def write(self, key: str) -> None:
        self.pages.fetch([key], download)

    def keys(self) -> list[str]:
        return self.pages.urls()

    def close(self) -> None:
        self.pages.close()

    def write_many(self, keys: list[str]) -> None:
        self.pages.fetch(keys, download)

    def background(self, hold: Hold) -> None:
        """A second worker, on a slow site."""

        def slow_download(url: str) -> bytes:
            hold("download")
            return download(url)

        with closing(fetch.Pages(self.directory)) as worker:
            worker.fetch(["slow/1", "slow/2"], slow_download)

    def cycle(self) -> None:
        self.pages.fetch(["front page"], download)
        self.progress_page()

    def backup(self, destination: Path) -> None:
        self.pages.archive(destination)

    restore = staticmethod(fetch.unarchive)
    discover = staticmethod(fetch.jobs)

    @staticmethod
    def inspect(directory: Path) -> list[str]:
        return fetch.fetched(directory / fetch.FILE)

    @staticmethod
    def create_old(directory: Path, keys: list[str]) -> None:
        """The first release kept a rollback journal."""
        with closing(apsw.Connection(str(directory / fetch.FILE))) as db:
            db.execute("CREATE TABLE pages (url TEXT PRIMARY KEY, body BLOB)")
            db.executemany("INSERT INTO pages VALUES (?, x'')", [(key,) for key in keys])

    def progress_page(self) -> str:
        return fetch.progress_page(self.directory)
