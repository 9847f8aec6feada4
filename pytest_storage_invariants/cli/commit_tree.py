"""The files of one git commit as if it were checked out, with its links and submodules."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..core.errors import BadInput
from ..ledger.evidence import first_line
from ..ledger.registry.trees import DISK, Tree
from ..ledger.text.files import decode

_FOLDER, _LINK, _SUBMODULE = "040000", "120000", "160000"
_MOST_LINKS = 40
NO_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_LFS_SKIP_SMUDGE": "1"}
"""Keeps git from downloading what a partial clone, or Git LFS, has left on the server."""


class GitFailed(BadInput):
    """git could not answer, so nothing is known of the file that it was asked about."""


def git(
    folder: Path, *arguments: str, failure: str, variables: Mapping[str, str] = {}, stdin: bytes = b""
) -> bytes:
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, input=stdin, capture_output=True, env={**os.environ, **variables}
        )
    except OSError as error:
        raise GitFailed(f"this needs git, which cannot be run: {error.strerror}.") from None
    if done.returncode:
        said = first_line(done.stderr.decode(errors="replace"))
        raise GitFailed(f"{failure} git says: {said}" if said else failure)
    return done.stdout


class _Entry(NamedTuple):
    mode: str
    object: str
    repository: Path

    @property
    def is_file(self) -> bool:
        return self.mode not in (_FOLDER, _SUBMODULE)


class CommitTree(Tree):
    """A path outside the checkout has no history, so it is read from the disk."""

    def __init__(self, root: Path, commit: str) -> None:
        self._root = root
        self._commit = commit
        self._folders: dict[Path, dict[str, _Entry]] = {}
        self._list(root, commit)

    def has_history(self, path: Path) -> bool:
        return self.real(path).is_relative_to(self._root)

    def read(self, path: Path) -> str | None:
        """Only a file's absence gives None: any other failure would hide a loss."""
        if not self.has_history(path):
            return DISK.read(self.real(path))
        entry = self._entry(self.real(path))
        return (
            decode(_content(entry, self.label(path)), self.label(path)) if entry and entry.is_file else None
        )

    def is_file(self, path: Path) -> bool:
        real = self.real(path)
        if not real.is_relative_to(self._root):
            return DISK.is_file(real)
        entry = self._entry(real)
        return bool(entry and entry.is_file)

    def names_in(self, folder: Path) -> Sequence[str]:
        real = self.real(folder)
        return list(self._children(real)) if real.is_relative_to(self._root) else DISK.names_in(real)

    def real(self, path: Path) -> Path:
        done, pending, links = Path(), list(reversed(path.parts)), 0
        while pending:
            part = pending.pop()
            step = done.parent if part == ".." else done / part
            if links < _MOST_LINKS and (target := self._target(step)):
                pending += reversed(Path(target).parts)
                links += 1
            else:
                done = step
        return done

    def label(self, path: Path) -> str:
        inside = DISK.real(path.parent) / path.name if not path.is_relative_to(self._root) else path
        if not inside.is_relative_to(self._root):
            return DISK.label(path)
        return f"{self._commit[:10]}:{inside.relative_to(self._root).as_posix()}"

    def files(self) -> Iterator[Path]:
        """All but those in submodules."""
        for folder, entries in list(self._folders.items()):
            yield from (
                folder / name for name, it in entries.items() if it.is_file and it.repository == self._root
            )

    def altered(self, path: Path) -> Iterator[str]:
        """Yield the commit's files at or under a path that the working tree has changed or deleted."""
        real = self.real(path)
        entry, children = self._entry(real), self._children(real)
        if entry and not children and not _is_on_disk(entry, path):
            yield real.relative_to(self._root).as_posix()
        for name, child in children.items():
            if child.mode == _LINK and DISK.real(path / name) != self.real(path / name):
                yield (real / name).relative_to(self._root).as_posix()
            elif child.mode != _LINK or self.is_file(path / name):  # A link to a folder may lead in a circle.
                yield from self.altered(path / name)

    def _target(self, path: Path) -> str:
        if not path.is_relative_to(self._root):
            return os.readlink(path) if os.path.islink(path) else ""
        entry = self._entry(path)
        return os.fsdecode(_content(entry, self.label(path))) if entry and entry.mode == _LINK else ""

    def _entry(self, real: Path) -> _Entry | None:
        return self._children(real.parent).get(real.name) if self._root in real.parents else None

    def _children(self, folder: Path) -> dict[str, _Entry]:
        entry = None if folder in self._folders else self._entry(folder)
        # A submodule that is not checked out is an empty folder, as it is in the working tree.
        if entry and entry.mode == _SUBMODULE and (folder / ".git").exists():
            self._list(folder, entry.object)
        return self._folders.get(folder, {})

    def _list(self, repository: Path, commit: str) -> None:
        failure = f"{DISK.label(repository)}: git cannot list the commit {commit[:10]}. Fetch it."
        listing = git(repository, "ls-tree", "-r", "-t", "-z", "--full-tree", commit, failure=failure)
        for line in filter(None, os.fsdecode(listing).split("\0")):
            description, _, name = line.partition("\t")
            mode, _, object_ = description.split()
            path = repository / name
            self._folders.setdefault(path.parent, {})[path.name] = _Entry(mode, object_, repository)


@cache
def _content(entry: _Entry, label: str) -> bytes:
    return git(
        entry.repository, "cat-file", "blob", entry.object, failure=f"{label}: git cannot read this file."
    )


def _is_on_disk(entry: _Entry, path: Path) -> bool:
    """Return whether the file that the working tree has at this path would be committed as the entry."""
    if not DISK.is_file(path):
        return False
    failure = f"{DISK.label(path)}: git cannot compare this file."
    return (
        git(entry.repository, "hash-object", "--", str(path), failure=failure).decode().strip()
        == entry.object
    )
