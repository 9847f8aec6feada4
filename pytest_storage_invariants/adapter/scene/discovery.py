"""Finds the databases that `write` changes, and whether the drivers' observer can see it change them."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...core.abilities import Ability, lacking_in_program
from ...core.endings import Inconclusive
from ...core.engines import EngineName
from ...core.history import Operation
from ...core.wording import listed
from ...system.engines.database import Database, databases_under
from ...system.engines.files import is_wal
from ...system.process import outside
from ..session.store import Store


@dataclass(frozen=True)
class Target:
    """A database that `write` changes, described so that it can be found again in any new store."""

    engine: EngineName
    file: Path | None
    """Relative to the store's directory; None in memory."""
    catalog: str = ""
    wal: bool = False
    lacks: Mapping[Ability, str] = field(default_factory=dict)
    """What the harness cannot do to it, each with the cause."""

    def allows(self, ability: Ability) -> bool:
        return ability not in self.lacks

    @property
    def name(self) -> str:
        return str(self.file) if self.file else f"{self.catalog} (in memory)"

    def locate(self, store: Store) -> Database:
        expected = Database(self.engine, self.file and store.directory / self.file)
        if expected.path and (expected.path.exists() or not store.is_open):
            return expected
        if self.file:  # The application may give its file a new name in each store.
            alike = (each for each in databases_under(store.directory) if each.engine == self.engine)
            return next((each for each in alike if each.file.suffix == self.file.suffix), expected)
        if not self.allows(Ability.SEE_STATEMENTS):
            return expected
        for each in _inside(store.session.view.databases(), store.directory):
            if (each.engine, each.path, each.catalog) == (self.engine, None, self.catalog):
                return each
        raise Inconclusive(f"this time the application did not make the database {self.name}")


def find_targets(store: Store, untraceable: str) -> tuple[tuple[Target, ...], Operation]:
    """In an open store: write three keys, list them and close. Gives the targets, and the listing."""
    session, directory = store.session, store.directory
    _stop_if_elsewhere(store, untraceable)
    before = _checksums(directory)
    session.control.monitor.forget_writes()
    store.write(3)
    listing = store.keys()
    seen = _sightings(store)
    changed = _changed_since(before, directory)
    choice = session.control.application.chosen_database()
    embedded = outside.embedded_engine(set(session.pids()) - {session.process.pid})
    store.close()  # A store that buffers may connect only now.
    seen = list(
        {each.path or (each.family, each.catalog): each for each in seen + _sightings(store)}.values()
    )
    by_others = session.tracer.monitor.changed_by_other_programs() if session.tracer else []
    store.kill()
    is_watched = any(each.written for each in _inside(seen, directory))
    changed = changed if changed or _inside(seen, directory) else _changed_since(before, directory)
    in_program = any(str(path) in by_others for path in changed) or not is_watched
    if in_program:
        seen = [replace(each, written=False) if each in _inside(seen, directory) else each for each in seen]
    # A file may also change with no statement on it, when a copy is saved over it.
    unseen = {path: each for path, each in changed.items() if path.exists()}
    seen = [
        replace(each, written=True) if each.path and unseen.pop(each.path, None) else each for each in seen
    ]
    seen += unseen.values()
    if embedded and not seen:
        seen = [Database(embedded, None, "the program's database")]
    written = _written(seen, choice, directory)
    # A connection that writes to one file counts as writing to all that it has attached.
    written = [each for each in written if not each.path or each.path in changed] or written
    return tuple(_target(each, directory, in_program, untraceable) for each in written), listing


def kept_from_elsewhere(store: Store) -> Inconclusive | None:
    """Why a call failed, if the tracer has kept the application from a database outside the directory."""
    tracer = store.session.tracer
    denied = tracer.databases() if tracer and tracer.process.connected else []
    return _outside_directory(denied[0], "it tried to change") if denied else None


def _written(seen: list[Database], choice: str | None, directory: Path) -> list[Database]:
    candidates = _inside(seen, directory)
    elsewhere = [each for each in _elsewhere(seen, directory) if each.written or not candidates]
    if elsewhere and not (candidates and choice):
        raise _outside_directory(elsewhere[0], "write() wrote to" if elsewhere[0].written else "it opened")
    if not candidates:
        raise Inconclusive(
            "the adapter was not seen to open a database, in its own process or under `directory`"
        )
    if choice is not None:
        names = ", ".join(_name(each, directory) for each in candidates)
        candidates = [each for each in candidates if _is_named(each, choice, directory)][:1]
        if not candidates:
            raise Inconclusive(f"the adapter's `database` is {choice!r}, but it opened only {names}")
    if written := [each for each in candidates if each.written]:
        return written
    idle = listed(_name(each, directory) for each in candidates)
    raise Inconclusive(f"write() changed nothing in {idle}, so a rival there cannot meet it")


def _sightings(store: Store) -> list[Database]:
    session = store.session
    return session.view.databases() + (session.tracer.databases() if session.tracer else [])


def _stop_if_elsewhere(store: Store, untraceable: str) -> None:
    """Before the first write, raise if the only databases are outside the directory, or may be."""

    def has_one_inside() -> bool:
        return bool(_inside(_sightings(store), store.directory) or databases_under(store.directory))

    if has_one_inside():
        return
    store.start("keys").finish()  # A lazy application connects now.
    if has_one_inside():
        return
    if elsewhere := _elsewhere(_sightings(store), store.directory):
        raise _outside_directory(elsewhere[0], "the check stopped before the first write(): it opened")
    if untraceable:
        raise Inconclusive(
            "the check stopped before the first write(): opening and listing made no database under "
            f"`directory`, and where another program would write cannot be seen, as {untraceable}"
        )


def _outside_directory(database: Database, what: str) -> Inconclusive:
    return Inconclusive(
        f"the store lies outside the directory given to __init__; {what} {database.path}. The harness kept "
        "that file from being changed. pytest's fixtures do not run for a built-in check, so the adapter "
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


def _changed_since(before: dict[Database, int], directory: Path) -> dict[Path, Database]:
    return {
        each.file: each for each, checksum in _checksums(directory).items() if before.get(each) != checksum
    }


def _target(database: Database, directory: Path, in_program: bool, untraceable: str) -> Target:
    path = database.path
    wal = path is not None and database.engine == "sqlite" and is_wal(path)
    file, catalog = path and path.relative_to(directory), "" if path else database.catalog
    blindness = untraceable or ("" if path else "in memory, where it cannot be seen")
    causes = lacking_in_program(database.engine, blindness) if in_program else {}
    lacks = {ability: f"the store is in another program, and {cause}" for ability, cause in causes.items()}
    return Target(database.engine, file, catalog, wal, lacks)


def _name(database: Database, directory: Path) -> str:
    return str(database.path.relative_to(directory)) if database.path else database.catalog


def _is_named(database: Database, choice: str, directory: Path) -> bool:
    if database.path is None:
        return choice == database.catalog or choice.startswith(":memory:")
    return choice in (database.catalog, database.path.stem) or (directory / choice).resolve() == database.path
