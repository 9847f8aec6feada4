"""Private copies of the files outside the scratch folder, made when each is first changed.

The copies are all on disk, so forks share them and putting the folder back undoes them. `files/` mirrors the
root. `gone/` has an empty mark for each real entry that was deleted, or replaced by its copy.
"""

from __future__ import annotations

import glob
import hashlib
import os
import posix  # Its functions are those of `os`, and are never redirected.
import stat
from collections.abc import Sequence

from ..engines.files import LOGS, SIDECARS

_MOST_LINKS = 40


class Copies:
    """Methods take the absolute paths that `resolve` gives, and give the path to pass to the system."""

    def __init__(self, folder: str, allowed: Sequence[str]) -> None:
        """`allowed` are real paths. The first is the scratch folder."""
        self.folder = folder
        self._ours = allowed[0] + "/"
        self._files, self._gone = f"{folder}/files", f"{folder}/gone"
        self._allowed = tuple(path.rstrip("/") + "/" for path in allowed)
        self.databases: set[str] = set()
        """The files whose copies an engine has opened in this process."""

    @property
    def are_in_use(self) -> bool:
        return _exists(self._gone)

    def is_allowed(self, path: str) -> bool:
        """Whether the real file may be changed."""
        return _is_device(path) or f"{path}/".startswith(self._allowed)

    def original(self, path: str) -> str:
        """The path that a copy stands for."""
        return path.removeprefix(self._files) if path.startswith(self._files + "/") else path

    def resolve(self, path: str, follow: bool = True) -> str:
        """As `real`, but through the links and folders that only the copies have."""
        return self.original(self.real(path, follow, self.are_in_use))

    def real(self, path: str, follow: bool, among_copies: bool = False) -> str:
        """As `os.path.realpath`. Without `follow`, a link at the end is kept."""
        if _is_device(path):
            return path
        whole = path if path.startswith("/") else f"{posix.getcwd()}/{path}"
        parts, found, links = whole.split("/")[::-1], "", 0
        # Nothing has a copy or a mark below a real folder that `files/` lacks.
        may_have_copies = among_copies
        while parts:
            part = parts.pop()
            if part == "..":
                found, may_have_copies = found.rpartition("/")[0], among_copies
            elif part not in ("", "."):
                entry = f"{found}/{part}"
                if self._ours.startswith(entry + "/"):  # The way to the scratch folder has no links.
                    found = entry
                    continue
                actual = self.to_read(entry) if may_have_copies else entry
                may_have_copies = may_have_copies and (actual != entry or _exists(self._files + entry))
                if (parts or follow) and links < _MOST_LINKS and _kind(actual) == stat.S_IFLNK:
                    target, links, may_have_copies = posix.readlink(actual), links + 1, among_copies
                    parts += target.split("/")[::-1]
                    entry = "" if target.startswith("/") else found
                found = entry
        return found or "/"

    def to_read(self, path: str) -> str:
        """A real folder stands for itself, even if it has copies in it."""
        if self.is_allowed(path):
            return path
        copy = self._files + path
        return path if _kind(path) and not _exists(self._mark(path)) else copy

    def existing_copy(self, pattern: str) -> str:
        """Return the copy of a file, or of the files that a glob matches, if there is any."""
        copy = self._files + pattern
        return copy if self.are_in_use and (_kind(copy) or glob.glob(copy, recursive=True)) else pattern

    def to_change(self, path: str, keeps_contents: bool = True) -> str:
        if self.is_allowed(path):
            return path
        copy, kind = self._files + path, _kind(path) if self.to_read(path) == path else 0
        if kind not in (0, stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):  # Such as a named pipe.
            return path
        if _kind(self.to_read(os.path.dirname(path))) != stat.S_IFDIR:
            return copy  # The system gives the error for a missing folder.
        _make_folders(self._gone)
        _make_folders(copy if kind == stat.S_IFDIR else os.path.dirname(copy))
        if kind == stat.S_IFLNK:
            posix.symlink(posix.readlink(path), copy)
        elif kind == stat.S_IFREG:
            _copy_file(path, copy, keeps_contents)
        if kind in (stat.S_IFLNK, stat.S_IFREG):
            self.hide(path)
        return copy

    def to_move(self, path: str) -> str:
        """As `to_change`, with all that a folder holds."""
        copy = self.to_change(path)
        if copy != path and _kind(copy) == stat.S_IFDIR:
            for name in self.names_in(path):
                self.to_move(f"{path}/{name}")
            self.hide(path)
        return copy

    def to_remove(self, path: str) -> str:
        """Of a folder that is not empty, one entry is copied, so that the system refuses to remove it."""
        is_folder = not self.is_allowed(path) and _kind(self.to_read(path)) == stat.S_IFDIR
        if is_folder and (names := self.names_in(path)):
            return os.path.dirname(self.to_change(os.path.join(path, names[0])))
        return self.to_move(path)

    def database(self, path: str, read_only: bool) -> str:
        """The file for an engine to open. Reading a database in WAL mode also writes beside it."""
        found = self.to_read(path)
        if self.is_allowed(path) or (read_only and (found != path or not _is_in_wal_mode(path))):
            return found
        self.databases.add(path)
        for suffix in LOGS:
            self.to_change(path + suffix)
        if _kind(index := path + SIDECARS["sqlite"][1]) and self.are_in_use:
            self.hide(index)
        return self.to_change(path)

    def folders_of(self, path: str) -> list[str]:
        """The folders whose entries together are this one's, the one that comes first taking precedence."""
        found, copy = self.to_read(path), self._files + path
        return [copy, found] if found != copy and not self.is_allowed(path) and _kind(copy) else [found]

    def names_in(self, path: str) -> list[str]:
        names = dict.fromkeys(name for folder in self.folders_of(path) for name in posix.listdir(folder))
        return [name for name in names if _kind(self.to_read(os.path.join(path, name)))]

    def changed_files(self) -> list[str]:
        """Return the path of each file that has a copy, the last to be changed last."""
        copies, folders = [], [self._files] if _kind(self._files) else []
        for folder in folders:
            for entry in list(posix.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    copies.append((entry.stat(follow_symlinks=False).st_ctime_ns, entry.path))
        return [self.original(path) for _, path in sorted(copies)]

    def hide(self, path: str) -> None:
        posix.close(posix.open(self._mark(path), os.O_CREAT | os.O_WRONLY, 0o600))

    def _mark(self, path: str) -> str:
        return f"{self._gone}/{hashlib.blake2b(os.fsencode(path), digest_size=16).hexdigest()}"


def _is_device(path: str) -> bool:
    return path.startswith(("/dev/", "/proc/", "/sys/")) and not path.startswith("/dev/shm/")


def _exists(path: str) -> bool:
    """Quicker than `_kind`, for an entry that is not a link."""
    return posix.access(path, os.F_OK)


def _kind(path: str) -> int:
    """The type bits of an entry, or zero if there is none."""
    try:
        return stat.S_IFMT(posix.lstat(path).st_mode)
    except OSError:
        return 0


def _make_folders(path: str) -> None:
    if not _kind(path):
        _make_folders(os.path.dirname(path))
        try:
            posix.mkdir(path)
        except FileExistsError:  # Another thread has just made it.
            return


def _copy_file(path: str, copy: str, with_contents: bool) -> None:
    status = posix.stat(path)
    target = posix.open(copy, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, stat.S_IMODE(status.st_mode))
    try:
        if with_contents:
            source = posix.open(path, os.O_RDONLY)
            try:
                while block := posix.read(source, 1 << 20):
                    posix.write(target, block)
            finally:
                posix.close(source)
        posix.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    finally:
        posix.close(target)


def _is_in_wal_mode(path: str) -> bool:
    if _kind(path) != stat.S_IFREG:
        return False
    descriptor = posix.open(path, os.O_RDONLY)
    try:
        return posix.read(descriptor, 20)[18:] == b"\2\2"
    finally:
        posix.close(descriptor)
