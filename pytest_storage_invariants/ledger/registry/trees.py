"""Where a registry's files are read from: the disk or, for `diff`, an earlier commit."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ..text.files import read_text, shown

_WILDCARD = re.compile(r"[*?[]")


class Tree:
    """The files on the disk. A subclass reads the same paths from a commit."""

    def read(self, path: Path) -> str | None:
        """A file's text, or None when there is no such file."""
        return read_text(path)

    def is_file(self, path: Path) -> bool:
        return os.path.isfile(path)

    def names_in(self, folder: Path) -> Sequence[str]:
        """Empty for anything but a folder."""
        try:
            return os.listdir(folder)
        except OSError:
            return ()

    def real(self, path: Path) -> Path:
        """The path with its links resolved."""
        return Path(os.path.realpath(path))

    def label(self, path: Path) -> str:
        """The file's name in messages."""
        return shown(path)


DISK = Tree()


def is_glob(pattern: str) -> bool:
    return bool(_WILDCARD.search(pattern))


def matching_files(tree: Tree, folder: Path, pattern: str) -> list[Path]:
    """The files that a path or glob names, sorted. The standard library's glob can only search the disk."""
    if tree.is_file(literal := Path(os.path.normpath(folder / pattern))):
        return [literal]
    paths = {folder}
    for part in Path(os.path.normpath(pattern)).parts:
        paths = {found for path in paths for found in _step(tree, path, part)}
    return sorted(filter(tree.is_file, paths))


def _step(tree: Tree, folder: Path, part: str) -> Iterator[Path]:
    """As in a shell, a wildcard passes over hidden names, and `**` does not follow links."""
    if part == "**":
        pending = [(folder, tree.real(folder))]
        while pending:
            path, real = pending.pop()
            yield path
            inner = (name for name in tree.names_in(path) if name[0] != "." and not tree.is_file(path / name))
            pending += [(path / name, real / name) for name in inner if tree.real(real / name) == real / name]
    elif is_glob(part):
        visible = (name for name in tree.names_in(folder) if name[0] != "." or part[0] == ".")
        yield from (folder / name for name in visible if fnmatchcase(name, part))
    else:
        yield Path(os.path.normpath(folder / part))
