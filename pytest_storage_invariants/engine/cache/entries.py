"""The cache's files: one for each key. One that is damaged, or cannot be written, is as if it were absent."""

from __future__ import annotations

import contextlib
import hashlib
import os
import pickle
import shutil
import threading
import time
import zlib
from pathlib import Path
from typing import Any

_KEPT_SECONDS = 14 * 24 * 3600


class Entries:
    def __init__(self, runners_cache: Path, clear: bool) -> None:
        """`pytest --cache-clear` removes the folder `d` of pytest's cache."""
        self._folder = runners_cache / "d" / "storage-invariants"
        if clear:
            shutil.rmtree(self._folder, ignore_errors=True)
        with contextlib.suppress(OSError):
            ignores = (self._folder if runners_cache.exists() else runners_cache) / ".gitignore"
            self._folder.mkdir(parents=True, exist_ok=True)
            ignores.write_text("*\n")
            for entry in os.scandir(self._folder):
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.unlink(entry)

    def read(self, key: object) -> Any:
        try:
            value = pickle.loads(zlib.decompress((path := self._path(key)).read_bytes()))
        except Exception:
            return None
        with contextlib.suppress(OSError):
            path.touch()
        return value

    def write(self, key: object, value: object) -> None:
        path = self._path(key)
        draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
        with contextlib.suppress(OSError):
            draft.write_bytes(zlib.compress(pickle.dumps(value), 1))
            draft.replace(path)

    def _path(self, key: object) -> Path:
        return self._folder / hashlib.sha256(ascii(key).encode()).hexdigest()[:40]
