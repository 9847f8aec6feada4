"""The first, undisturbed look at a subject: can it open, write and list, and which databases it changes."""

from __future__ import annotations

import contextlib
import itertools
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from .endings import Inconclusive
from .engines.database import Database, EngineName, databases_under
from .engines.sqlite import is_wal
from .history import History, Operation
from .store import Store
from .subjects.protocol import Subject
from .wording import listed, some_of

REQUIRED_OPERATIONS = ("write", "keys", "close")


@dataclass(frozen=True)
class Place:
    """A database that `write` changes, described so that it can be found again in any new store."""

    engine: EngineName
    file: Path | None
    """Relative to the store's directory; None in memory."""
    catalog: str = ""
    wal: bool = False

    @property
    def name(self) -> str:
        return str(self.file) if self.file else f"{self.catalog} (in memory)"

    def locate(self, store: Store) -> Database:
        expected = Database(self.engine, self.file and store.directory / self.file)
        if expected.path and (expected.path.exists() or not store.is_open):
            return expected
        # It is in memory, or the application gives its file a new name in each store.
        alike = [
            each
            for each in _inside(store.session.view.databases(), store.directory)
            if each.engine == self.engine and (each.path is None) == (self.file is None)
        ]
        if self.file is None:
            alike = [each for each in alike if each.catalog == self.catalog]
            if not alike:
                raise Inconclusive(f"this time the application did not make the database {self.name}")
        same_kind = [
            each for each in alike if each.path and self.file and each.path.suffix == self.file.suffix
        ]
        return next(iter(same_kind if self.file else alike), expected)


@dataclass(frozen=True)
class Survey:
    places: tuple[Place, ...]
    operations: frozenset[str]
    """The adapter's methods."""
    durable: bool
    """Whether a fresh process lists the keys after a clean close."""
    can_verify: bool
    calls: tuple[Operation, ...]
    """What the survey called, for how long each method usually takes."""


def numbered_keys(first: int = 1) -> Iterator[str]:
    return (f"key-{number:04}" for number in itertools.count(first))


def take_survey(subject: Subject, history: History, stores: list[Store]) -> Survey:
    """The calls go into `history` and the stores into `stores`, so that a failure can be shown."""
    directory, keys = subject.family.new_directory(), numbered_keys()

    def start(has_open: bool) -> Store:
        stores.append(
            Store(subject.start(history, "store"), directory, subject.family, keys, has_open, _none)
        )
        return stores[-1]

    store = start(has_open=False)
    store.open()
    operations: frozenset[str] = store.session.control("application.operations")
    if lacking := [name for name in REQUIRED_OPERATIONS if name not in operations]:
        raise Inconclusive(f"{subject.name} is not an adapter: it lacks {', '.join(lacking)}")
    if "open" in operations:
        store.call("open")
    can_verify = "verify" in operations and store.session.control("application.can_verify")
    databases, first_listing = _written_databases(store)
    written = [key for write in history.operations for key in write.keys]
    durable = any(each.path for each in databases) and _lists(start("open" in operations).open(), written)
    if not durable and (missing := [key for key in written if key not in first_listing.result]):
        raise Inconclusive(f"with no rival, keys() does not list {some_of(missing)}, which write() accepted")
    places = tuple(_place(each, directory) for each in databases)
    return Survey(places, operations, durable, can_verify, tuple(history.operations))


def _written_databases(store: Store) -> tuple[list[Database], Operation]:
    """Write three keys, list them and close. Gives the databases that this changed, and the listing."""
    view, directory = store.session.view, store.directory
    _stop_if_elsewhere(store)
    before = _checksums(directory)
    view.forget_writes()
    store.write(3)
    first_listing = store.keys()
    seen = view.databases()
    changed = {each for each, checksum in _checksums(directory).items() if before.get(each) != checksum}
    choice = store.session.control("application.chosen_database")
    store.close()  # A store that buffers may connect only now.
    seen = list({each.path or (each.family, each.catalog): each for each in seen + view.databases()}.values())
    store.kill()
    # A store may also change its file with no statement on it, by saving a copy over it.
    files = {each.path: each for each in sorted(changed, key=lambda each: each.file) if each.file.exists()}
    seen = [replace(each, written=True) if files.pop(each.path, None) else each for each in seen]
    seen += files.values()
    candidates = _inside(seen, directory)
    elsewhere = [each for each in _elsewhere(seen, directory) if each.written or not candidates]
    if elsewhere and not (candidates and choice):
        raise _outside_directory(elsewhere[0], "write() changed" if elsewhere[0].written else "it opened")
    if not candidates:
        raise Inconclusive("the adapter was not seen to open a database with sqlite3, apsw or duckdb")
    names = [_place(each, directory, read=False).name for each in candidates]
    if choice is not None:
        candidates = [each for each in candidates if _is_named(each, choice, directory)][:1]
        if not candidates:
            raise Inconclusive(
                f"the adapter's `database` is {choice!r}, but it opened only {', '.join(names)}"
            )
    written = [each for each in candidates if each.written]
    if not written:
        idle = listed(each.file.name for each in candidates)
        raise Inconclusive(f"write() changed nothing in {idle}, so a rival there cannot meet it")
    # A connection that writes to one file counts as writing to all that it has attached.
    return [
        each for each in written if not each.path or Database(each.engine, each.path) in changed
    ] or written, first_listing


def _stop_if_elsewhere(store: Store) -> None:
    """Before the first write, raise if the only databases are outside the directory."""
    seen = store.session.view.databases()
    if not _inside(seen, store.directory):
        store.start("keys").finish()  # A lazy application connects now.
        seen = store.session.view.databases()
    if not _inside(seen, store.directory) and (elsewhere := _elsewhere(seen, store.directory)):
        raise _outside_directory(elsewhere[0], "the check stopped before the first write(): it opened")


def _outside_directory(database: Database, what: str) -> Inconclusive:
    return Inconclusive(
        f"the store lies outside the directory given to __init__; {what} {database.path}. Only a private "
        "copy of that database was used. pytest's fixtures do not run for a built-in check, so the adapter "
        "itself must open the store under `directory`"
    )


def _inside(seen: Iterable[Database], directory: Path) -> list[Database]:
    # A connection in memory that holds nothing is a library's scratch pad, or DuckDB's default catalog.
    return [each for each in seen if (each.path.is_relative_to(directory) if each.path else each.written)]


def _elsewhere(seen: Iterable[Database], directory: Path) -> list[Database]:
    return [each for each in seen if each.path and not each.path.is_relative_to(directory)]


def _checksums(directory: Path) -> dict[Database, int]:
    """Of each database's file and log."""
    found = dict.fromkeys(databases_under(directory), 0)
    for database in found:
        for path in (database.file, database.log):
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                while block := file.read(2**20):
                    found[database] = zlib.crc32(block, found[database])
    return found


def _place(database: Database, directory: Path, read: bool = True) -> Place:
    if database.path is None:
        return Place(database.engine, None, database.catalog)
    wal = read and database.engine == "sqlite" and is_wal(database.path)
    return Place(database.engine, database.path.relative_to(directory), wal=wal)


def _is_named(database: Database, choice: str, directory: Path) -> bool:
    if database.path is None:
        return choice == database.catalog or choice.startswith(":memory:")
    return choice in (database.catalog, database.path.stem) or (directory / choice).resolve() == database.path


def _lists(store: Store, keys: list[str]) -> bool:
    found = set(store.keys().result).issuperset(keys)
    store.kill()
    return found


def _none(_store: Store) -> Database:
    raise LookupError("the survey contends for no database")
