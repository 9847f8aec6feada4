"""What each input of a run is now."""

from __future__ import annotations

import functools
import hashlib
import importlib.metadata
import os
import stat
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from ...core.inputs import EVERY_VARIABLE, OF_ONE_JOB, Input
from ...system.observe.frames import HARNESS
from .entries import Entries
from .file_parts import MODULE, FileParts, parts_of

Named = tuple[str, str, str]
"""An input whose code is given by its function's name, which stays the same when lines move."""

_FORMAT = 2
"""Of the kept parts of files. Raise it when `parts_of` changes."""
_LARGEST_HASHED = 64 * 1024 * 1024
_READ_NATIVELY = (
    "TZ",
    "LANG",
    "LC_ALL",
    "LD_PRELOAD",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "PYTHONHASHSEED",
    "PYTHONOPTIMIZE",
    "PYTHONWARNINGS",
)


class Fingerprints:
    """Each is taken once. A file that changes after `began` matches nothing: a run may have read either."""

    def __init__(self, test_files: set[str], entries: Entries, began: float) -> None:
        self._test_files, self._entries, self._began = test_files, entries, began
        self.named = functools.cache(self._named)
        self.version = functools.cache(self._version)
        self.parts = functools.cache(self._parts)
        self._of = functools.cache(self._fingerprint)

    def digest(self, inputs: Iterable[Named]) -> bytes:
        return hashlib.sha256(b"".join(map(self._of, inputs))).digest()

    def _named(self, given: Input) -> Named:
        return given.kind, given.name, self.parts(given.name).part_at(given.line) if given.line else ""

    def _fingerprint(self, named: Named) -> bytes:
        kind, name, function = named
        now: object
        if kind == "code":
            parts = self.parts(name)
            now = [part.digest if (part := parts.get(it)) else None for it in (MODULE, function)]
        elif kind == "file":
            # An empty log only shows that the database is open, as it may be in the gate's own process.
            now = [*map(self.version, (name, *filter(_has_contents, (f"{name}-wal", f"{name}.wal"))))]
        elif kind == "folder":
            now = _listing(name)
        elif kind == "module":
            now = [os.path.isfile(f"{name}.py"), os.path.isfile(f"{name}/__init__.py"), os.path.isdir(name)]
        elif name == EVERY_VARIABLE.name:
            now = sorted(item for item in os.environ.items() if not OF_ONE_JOB.match(item[0]))
        else:
            now = os.environ.get(name) if name not in ("PYTEST_CURRENT_TEST", "PYTEST_VERSION") else None
        return hashlib.sha256(ascii((named, now)).encode()).digest()

    def _version(self, path: str) -> str:
        try:
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                return f"of type {stat.S_IFMT(status.st_mode)}"
            if self._began <= status.st_ctime <= time.time():
                return os.urandom(16).hex()
            if status.st_size > _LARGEST_HASHED:
                return f"{status.st_size} bytes at {status.st_ctime_ns}"
            return hashlib.sha256(Path(path).read_bytes()).hexdigest()
        except (OSError, ValueError):
            return "absent"

    def _parts(self, path: str) -> FileParts:
        if parts := self.earlier_parts(path, version := self.version(path)):
            return parts
        source = Path(path).read_bytes() if os.path.isfile(path) else b""
        if hashlib.sha256(source).hexdigest() != version:  # It has changed meanwhile, or is gone.
            source = f"\0{version}".encode()
        has_tests = path in self._test_files
        self._entries.write(("parts", _FORMAT, has_tests, version), parts := parts_of(source, has_tests))
        return parts

    def earlier_parts(self, path: str, version: str) -> FileParts | None:
        found: FileParts | None = self._entries.read(("parts", _FORMAT, path in self._test_files, version))
        return found


def _has_contents(path: str) -> bool:
    try:
        return os.path.getsize(path) > 0
    except (OSError, ValueError):
        return False


def _listing(folder: str) -> list[str] | None:
    try:
        return sorted(name for name in os.listdir(folder) if name not in ("__pycache__", ".pytest_cache"))
    except OSError:
        return None


def installation() -> bytes:
    """Return a digest of Python, the installed distributions' files, and this package."""
    digest = hashlib.sha256(ascii([sys.version, sys.executable, *map(os.getenv, _READ_NATIVELY)]).encode())
    records = (
        it.read_text("RECORD") or it.read_text("PKG-INFO") or "" for it in importlib.metadata.distributions()
    )
    digest.update(ascii(sorted(records)).encode())
    for path in sorted(Path(HARNESS).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
