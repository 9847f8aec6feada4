"""The crash model: pure functions from a record to the states that a cut may leave.

A state names the entries of the record that reached the disk, so it holds none of the files' bytes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Entry = tuple[Any, ...]
"""As in `tracing.record`."""

ROOT = 0
_PAGE = 4096
DATA = ("write", "resize")
NAMES = ("create", "unlink", "rename")
SYNCS = ("sync", "sync all")


class State(NamedTuple):
    """Each entry before `position` is on the disk, except the `dropped` ones."""

    position: int
    dropped: frozenset[int] = frozenset()


class Snapshot(NamedTuple):
    """A directory's contents. Equal images have equal bytes."""

    folders: tuple[str, ...]
    files: tuple[tuple[str, int, tuple[int, ...]], ...]
    """Each path, with its file and the indexes of the entries that changed the file's bytes."""


@dataclass
class Record:
    names: dict[tuple[int, str], int] = field(default_factory=dict)
    """At the start, the file or folder that has each name in each folder. All of that counts as synced."""
    folders: set[int] = field(default_factory=lambda: {ROOT})
    entries: list[Entry] = field(default_factory=list)

    def pending(self, position: int) -> tuple[list[int], list[int]]:
        """Of the entries before a position: the changes of bytes, and of names, that no sync has covered.

        Names reach the disk in order. Syncing a file covers its creation, and syncing a folder its names.
        """
        data: list[int] = []
        names: list[int] = []
        for index, (kind, *rest) in enumerate(self.entries[:position]):
            if kind in DATA or kind in NAMES:
                (data if kind in DATA else names).append(index)
            elif kind == "sync all":
                data, names = [], []
            else:
                data = [each for each in data if not self._is_synced(each, *rest)]
                covered = max((each for each in names if self._is_covered(each, rest[0])), default=-1)
                names = [each for each in names if each > covered]
        return data, names

    def _is_synced(self, index: int, file: int, offset: int = 0, length: int | None = None) -> bool:
        """A sync of a part of a file covers the writes to those pages, and the file's size."""
        kind, changed, *_ = self.entries[index]
        if changed != file or length is None or kind == "resize":
            return bool(changed == file)
        return any(
            offset // _PAGE <= page <= (offset + length - 1) // _PAGE for _, page in self._pages(index)
        )

    def synced(self, position: int) -> State:
        data, names = self.pending(position)
        return State(position, frozenset(data + names))

    def states_at(self, position: int) -> Iterator[State]:
        """What a cut just before this entry may leave, beginning with the least."""
        data, names = self.pending(position)
        for kept in range(len(names) + 1):
            yield State(position, frozenset(data + names[kept:]))
            yield State(position, frozenset(names[kept:]))
        for first_lost in data:
            yield State(position, frozenset(each for each in data + names if each >= first_lost))
        for lost in data:
            yield State(position, self._with_its_pages(lost, data))

    def _with_its_pages(self, lost: int, pending: list[int]) -> frozenset[int]:
        """A write, and the later ones that share a page with it. A page never holds a later one alone."""
        dropped, pages = {lost}, self._pages(lost)
        for later in pending:
            if later > lost and not pages.isdisjoint(self._pages(later)):
                dropped.add(later)
                pages |= self._pages(later)
        return frozenset(dropped)

    def _pages(self, index: int) -> set[tuple[int, int]]:
        _, file, offset, *data = self.entries[index]
        last = (offset + max(len(data[0]) if data else 0, 1) - 1) // _PAGE
        return {(file, page) for page in range(offset // _PAGE, last + 1)}

    def cuts(self, acknowledgements: Sequence[int]) -> list[int]:
        """Just before each sync, at each acknowledgement, and at the end."""
        syncs = [index for index, entry in enumerate(self.entries) if entry[0] in SYNCS]
        return sorted({*syncs, *acknowledgements, len(self.entries)})

    def paths(self, state: State) -> dict[str, int]:
        names = dict(self.names)
        for _, (kind, *rest) in self._applied(state, NAMES):
            if kind == "create":
                names[rest[0], rest[1]] = rest[2]
            elif (file := names.pop((rest[0], rest[1]), None)) is not None and kind == "rename":
                if any(rest[4:]) and (rest[2], rest[3]) in names:
                    names[rest[0], rest[1]] = names[rest[2], rest[3]]
                names[rest[2], rest[3]] = file
        found, unlisted = {".": ROOT}, [("", ROOT)]
        while unlisted:
            prefix, folder = unlisted.pop()
            children = {f"{prefix}{name}": file for (parent, name), file in names.items() if parent == folder}
            found.update(children)
            unlisted += [(f"{path}/", file) for path, file in children.items() if file in self.folders]
        return found

    def image(self, state: State) -> Snapshot:
        changes: dict[int, list[int]] = {}
        for index, entry in self._applied(state, DATA):
            if entry[0] == "resize" and entry[2] == 0:  # Whatever came before it no longer shows.
                changes[entry[1]] = []
            changes.setdefault(entry[1], []).append(index)
        paths = sorted(self.paths(state).items())
        files = (
            (path, file, tuple(changes.get(file, ()))) for path, file in paths if file not in self.folders
        )
        return Snapshot(tuple(path for path, file in paths if file in self.folders), tuple(files))

    def name_at(self, index: int) -> str:
        """The name of the file or folder that an entry is about, when it was made."""
        entry = self.entries[index]
        if entry[0] in NAMES:
            return str(entry[2])
        paths = self.paths(State(index))
        return next((path for path, file in paths.items() if entry[1:2] == (file,)), "a deleted file")

    def _applied(self, state: State, kinds: tuple[str, ...]) -> Iterator[tuple[int, Entry]]:
        numbered = enumerate(self.entries[: state.position])
        return (
            (index, entry) for index, entry in numbered if entry[0] in kinds and index not in state.dropped
        )

    def _is_covered(self, index: int, synced: int) -> bool:
        kind, folder, _name, *rest = self.entries[index]
        return bool(folder == synced or (kind in ("create", "rename") and rest[0] == synced))
