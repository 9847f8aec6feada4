"""Words for a state that a power cut left: what was synced, what was dropped, and which setting mends it."""

from __future__ import annotations

from collections import Counter

from ...core.wording import counted, listed
from .model import DATA, Record, State

_CHANGES = {"create": "the creation", "unlink": "the deletion", "rename": "the renaming"}


def describe(record: Record, state: State) -> str:
    entries = record.entries
    synced = {record.name_at(index): 0 for index in range(state.position) if entries[index][0] == "sync"}
    writes = Counter(record.name_at(index) for index in state.dropped if entries[index][0] in DATA)
    dropped = [f"{counted(count, 'write')} to {name}" for name, count in sorted(writes.items())]
    names = (index for index in sorted(state.dropped) if entries[index][0] in _CHANGES)
    dropped += dict.fromkeys(f"{_CHANGES[entries[index][0]]} of {record.name_at(index)}" for index in names)
    files = listed("the directory" if name == "." else name for name in synced)
    return f"synced: {files or 'nothing'}; dropped: {listed(dropped[:4]) or 'nothing'}"


def remedy(record: Record, state: State, database: str, is_wal: bool) -> str:
    """For a SQLite database at this path in the directory."""
    touched = {(entry[0], record.name_at(index)) for index, entry in enumerate(record.entries)}
    journal = f"{database}-journal"
    dropped = {record.name_at(index) for index in state.dropped}
    if not is_wal and ("write", database) in touched and ("write", journal) not in touched:
        return "the database has no journal on disk; set PRAGMA journal_mode = WAL and synchronous = FULL"
    if not any(name.rpartition("/")[2].startswith(database.rpartition("/")[2]) for name in dropped):
        return ""
    deletes_journal = ("unlink", journal.rpartition("/")[2]) in touched
    return f"set PRAGMA synchronous = {'EXTRA' if deletes_journal and not is_wal else 'FULL'}"
