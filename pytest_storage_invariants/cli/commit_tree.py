"""The files of one git commit as if it were checked out, with its links and submodules."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import BadInput
from ..ledger.evidence import first_line
from ..ledger.registry.trees import DISK, Tree
from ..ledger.text.files import decode

_LINK, _SUBMODULE = "120000", "160000"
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


@dataclass(slots=True)
class _Entry:
    """A folder, unless it has a mode."""

    mode: str = ""
    object: str = ""
    repository: Path | None = None
    children: dict[str, _Entry] = field(default_factory=dict)

    @property
    def is_file(self) -> bool:
        return self.mode not in ("", _SUBMODULE)


class CommitTree(Tree):
    """A path outside the checkout has no history, so it is read from the disk."""

    def __init__(self, root: Path, commit: str) -> None:
        self._root = root
        self._commit = commit
        self._top = _Entry(_SUBMODULE, commit)
        self._contents: dict[str, bytes] = {}

    def has_history(self, path: Path) -> bool:
        return self.real(path).is_relative_to(self._root)

    def read(self, path: Path) -> str | None:
        """Only a file's absence gives None: any other failure would hide a loss."""
        if not self.has_history(path):
            return DISK.read(self.real(path))
        entry = self._entry(self.real(path))
        return decode(self._content(entry, path), self.label(path)) if entry and entry.is_file else None

    def is_file(self, path: Path) -> bool:
        real = self.real(path)
        if not real.is_relative_to(self._root):
            return DISK.is_file(real)
        entry = self._entry(real)
        return bool(entry and entry.is_file)

    def names_in(self, folder: Path) -> Sequence[str]:
        real = self.real(folder)
        if not real.is_relative_to(self._root):
            return DISK.names_in(real)
        entry = self._entry(real)
        return list(self._children(entry, real)) if entry else ()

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
        pending = [(self._root, self._children(self._top, self._root))]
        for folder, children in pending:
            yield from (folder / name for name, entry in children.items() if entry.is_file)
            pending += [(folder / name, entry.children) for name, entry in children.items() if not entry.mode]

    def altered(self, path: Path) -> list[str]:
        """The commit's files at or under a path that the working tree has changed or deleted."""
        if not self.has_history(path):
            return []
        names = {each.relative_to(self._root).as_posix() for each in (self.real(path), *self._link(path))}
        failure = f"{self.label(path)}: git cannot compare this path."
        index = os.fsdecode(git(self._root, "rev-parse", "--git-path", "index", failure=failure)).rstrip(
            "\r\n"
        )
        # `git diff` refreshes the index that it reads, so it gets a copy.
        with tempfile.TemporaryDirectory(prefix="storage-invariants-") as folder:
            copy = os.path.join(folder, "index")
            with suppress(FileNotFoundError):
                shutil.copy2(self._root / index, copy)
            listing = git(
                self._root,
                *("-c", "core.splitIndex=false", "--literal-pathspecs"),
                *("diff", "--name-only", "-z", "--no-renames", "--diff-filter=a"),
                *(self._commit, "--", *sorted(names)),
                failure=failure,
                variables={"GIT_INDEX_FILE": copy},
            )
        return list(filter(None, os.fsdecode(listing).split("\0")))

    def _link(self, path: Path) -> list[Path]:
        """The path itself, in case it is a link that now leads elsewhere."""
        own = self.real(path.parent) / path.name
        return [own] if own.is_relative_to(self._root) else []

    def _target(self, path: Path) -> str:
        if not path.is_relative_to(self._root):
            return os.readlink(path) if os.path.islink(path) else ""
        entry = self._entry(path)
        return os.fsdecode(self._content(entry, path)) if entry and entry.mode == _LINK else ""

    def _entry(self, real: Path) -> _Entry | None:
        entry, folder = self._top, self._root
        for name in real.relative_to(self._root).parts:
            if (child := self._children(entry, folder).get(name)) is None:
                return None
            entry, folder = child, folder / name
        return entry

    def _children(self, entry: _Entry, folder: Path) -> dict[str, _Entry]:
        # A submodule that is not checked out is an empty folder, as it is in the working tree.
        if (
            entry.mode == _SUBMODULE
            and not entry.children
            and (entry is self._top or (folder / ".git").exists())
        ):
            failure = f"{DISK.label(folder)}: git cannot list the commit {entry.object[:10]}. Fetch it."
            listing = git(folder, "ls-tree", "-r", "-z", "--full-tree", entry.object, failure=failure)
            for line in filter(None, os.fsdecode(listing).split("\0")):
                description, _, name = line.partition("\t")
                mode, _, object_ = description.split()
                *folders, name = name.split("/")
                parent = entry
                for each in folders:
                    parent = parent.children.get(each) or parent.children.setdefault(each, _Entry())
                parent.children[name] = _Entry(mode, object_, folder)
        return entry.children

    def _content(self, entry: _Entry, path: Path) -> bytes:
        if entry.object not in self._contents:
            failure = f"{self.label(path)}: git cannot read this file."
            folder = entry.repository or self._root
            self._contents[entry.object] = git(folder, "cat-file", "blob", entry.object, failure=failure)
        return self._contents[entry.object]
