"""Puts a scratch folder back as it was, so that no run of a test sees what another one left."""

from __future__ import annotations

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from ...system.process.keeper import remove_folder


@dataclass
class _Entry:
    mode: int
    changed_at: int
    contents: bytes | dict[str, _Entry]
    """A file's bytes, a link's target or a folder's entries."""
    stamp: tuple[int, ...] = ()
    """Of a file, when it was last known to hold those bytes."""


class SavedFolder:
    """Files are rewritten in place, as a process that was forked before may still have them open."""

    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._root = _read(self._folder)

    def restore(self) -> None:
        _restore(self._folder, self._root)


def _read(path: str) -> _Entry:
    status = os.lstat(path)
    # A clock that ticks coarsely could give a later write the same time, but never one just before a tick.
    entry = _Entry(status.st_mode, status.st_mtime_ns - 1, b"")
    if stat.S_ISLNK(status.st_mode):
        entry.contents = os.fsencode(os.readlink(path))
    elif stat.S_ISDIR(status.st_mode):
        os.chmod(path, 0o700)
        entry.contents = {name: _read(f"{path}/{name}") for name in os.listdir(path)}
        _stamp(path, entry)
    elif stat.S_ISREG(status.st_mode):
        os.chmod(path, 0o600)
        entry.contents = Path(path).read_bytes()
        _stamp(path, entry)
    return entry


def _restore(path: str, entry: _Entry) -> None:
    kind, found = stat.S_IFMT(entry.mode), os.lstat(path) if os.path.lexists(path) else None
    # SQLite writes its index through memory, which may leave the file's times alone.
    if found and kind == stat.S_IFREG and _stamp_of(found) == entry.stamp and not path.endswith("-shm"):
        return
    if (
        found
        and kind == stat.S_IFMT(found.st_mode) == stat.S_IFLNK
        and os.readlink(os.fsencode(path)) == entry.contents
    ):
        return
    # A file with a second name may be one that is outside the folder.
    is_shared = found and kind == stat.S_IFREG and found.st_nlink > 1
    if found and (stat.S_IFMT(found.st_mode) != kind or kind == stat.S_IFLNK or is_shared):
        _remove(path)
        found = None
    if isinstance(entry.contents, dict):
        os.chmod(path, 0o700) if found else os.mkdir(path)
        for name in set(os.listdir(path)) - set(entry.contents):
            _remove(f"{path}/{name}")
        for name, each in entry.contents.items():
            _restore(f"{path}/{name}", each)
        _stamp(path, entry)
    elif kind == stat.S_IFLNK:
        os.symlink(entry.contents, path)
    elif kind == stat.S_IFREG:  # A socket or a named pipe cannot be made again for whoever had it open.
        if found:
            os.chmod(path, 0o600)
        with open(path, "r+b" if found else "wb") as file:  # Emptying it first makes some file systems sync.
            file.write(entry.contents)
            file.truncate()
        _stamp(path, entry)


def _stamp(path: str, entry: _Entry) -> None:
    os.chmod(path, stat.S_IMODE(entry.mode))
    os.utime(path, ns=(entry.changed_at, entry.changed_at))
    entry.stamp = _stamp_of(os.lstat(path))


def _stamp_of(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _remove(path: str) -> None:
    remove_folder(path) if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink(path)
