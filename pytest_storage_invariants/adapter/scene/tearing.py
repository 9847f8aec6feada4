"""Finds a SQLite commit that moves data between pages, so that a kill in the middle of it can show."""

from __future__ import annotations

from typing import NamedTuple

from ...system.engines.sqlite import page_size
from ..session.store import Store
from .discovery import Target
from .scene import Scene

_MOST_CUTS = 3
_LEAST_WRITES = 400
_MODEST_KEY = 120
_ALLOCATION = slice(28, 40)
"""In the file's header: the number of pages, and the list of free ones."""


class Commit(NamedTuple):
    """A write of a key of this length, after this many others like it in a new store."""

    key_length: int
    earlier_writes: int
    cuts: list[int]
    """Offsets in the file that have some of its pages before them and some after."""


def find_commit(scene: Scene, target: Target) -> Commit:
    """The first commit that takes a new page beyond the length of its journal, or else the largest."""
    store, key_length = store_for_long_keys(scene, target)
    file = store.database.file
    size = page_size(file)
    best = Commit(key_length, 1, [])
    after = file.read_bytes()
    for earlier in range(1, max(_LEAST_WRITES, 3 * size // (key_length + 10))):
        before = after
        if store.start_write(key_length).finish().outcome != "ok":
            break
        after = file.read_bytes()
        pages = [at for at in range(0, len(after), size) if before[at : at + size] != after[at : at + size]]
        commit = Commit(key_length, earlier, pages[1:][-_MOST_CUTS:])
        # A file size limit applies to the journal too, which is written first and holds each page once.
        if pages and before[_ALLOCATION] != after[_ALLOCATION] and pages[-1] > (len(pages) + 2) * size:
            return commit
        if len(commit.cuts) > len(best.cuts):
            best = commit
    return best


def store_for_long_keys(scene: Scene, target: Target, longest: int = 0) -> tuple[Store, int]:
    """A new store with one more key: the longest that it takes and lists, as long keys fill pages soonest."""
    store = scene.open().seen_at(target.locate)
    for key_length in (longest or page_size(store.database.file) // 3, _MODEST_KEY, 0):
        write = store.start_write(key_length).finish()
        if not key_length or (write.outcome == "ok" and write.keys[0] in store.keys().result):
            break
        store = scene.start_over().seen_at(target.locate)
    return store, key_length
