"""A job that fetches pages into a database, and a progress page that watches it from another process."""

from __future__ import annotations

import html
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import apsw

FILE = "pages.fetch"
BUSY_TIMEOUT_MS = 5000


class Pages:
    def __init__(self, directory: Path) -> None:
        self._owner = os.getpid()
        self._one_transaction = threading.Lock()
        self._db = apsw.Connection(str(directory / FILE))
        self._db.set_busy_timeout(BUSY_TIMEOUT_MS)
        self._use_wal()
        self._db.execute("CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, body BLOB)")

    def _use_wal(self) -> None:
        """So that the progress page cannot block the job. The switch ignores the busy timeout."""
        deadline = time.monotonic() + BUSY_TIMEOUT_MS / 1000
        while True:
            try:
                self._db.pragma("journal_mode", "wal")
                return
            except apsw.BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def fetch(self, urls: Iterable[str], download: Callable[[str], bytes]) -> None:
        """Download first, so that no lock is held while the network is slow."""
        if os.getpid() != self._owner:
            raise RuntimeError("a connection must not cross a fork; open the pages again")
        pages = [(url, download(url)) for url in urls]
        with self._one_transaction, self._db:
            self._db.executemany("INSERT OR REPLACE INTO pages VALUES (?, ?)", pages)

    def urls(self) -> list[str]:
        return _urls(self._db)

    def archive(self, directory: Path) -> None:
        self._db.execute("VACUUM INTO ?", (str(directory / FILE),))

    def close(self) -> None:
        self._db.close()


def jobs(directory: Path) -> list[Path]:
    return sorted(directory.glob("*.fetch"))


def fetched(job: Path) -> list[str]:
    with closing(apsw.Connection(str(job), flags=apsw.SQLITE_OPEN_READONLY)) as db:
        db.set_busy_timeout(BUSY_TIMEOUT_MS)
        return _urls(db)


def progress_page(directory: Path) -> str:
    rows = (f"<li>{html.escape(job.stem)}: {len(fetched(job))} pages</li>" for job in jobs(directory))
    return f"<ul>{''.join(rows)}</ul>"


def unarchive(archive: Path, directory: Path) -> None:
    for suffix in ("-wal", "-shm", "-journal"):
        (directory / f"{FILE}{suffix}").unlink(missing_ok=True)
    shutil.copy(archive / FILE, directory / FILE)


def _urls(db: apsw.Connection) -> list[str]:
    return [str(url) for (url,) in db.execute("SELECT url FROM pages")]
