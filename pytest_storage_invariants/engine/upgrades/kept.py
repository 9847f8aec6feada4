"""The files that hold earlier stores: kept ones, which are SQL text, and real databases."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import apsw

from ...core.errors import BadInput
from ...core.snapshot import Snapshot
from ...core.sql import quote
from ...core.wording import first_line
from ...system.engines.files import LOGS, engine_by_header
from ...system.snapshots import duckdb, sqlite

FORMAT = 2
"""Format 1 is SQL. Format 2 is a packed SQLite file, for a store that SQL alone cannot rebuild."""
_PACKED = "-- The database's file follows, compressed with zlib, in base64."
_HEADER = re.compile(
    r"-- storage-invariants kept store, format (\d+)\s*\n-- engine: (sqlite|duckdb)\s*\n(?:-- test: (.*))?"
)


class Store(NamedTuple):
    name: str
    snapshot: Snapshot
    test: str = ""
    """The one that filled it."""
    file: str = ""
    """The one that it was read from, if any."""


def text_of(store: Store) -> str:
    """Return the text of a kept store, which is proven to give the store back. Raises BadInput otherwise."""
    snapshot = store.snapshot
    if snapshot.engine == "duckdb":
        return _proven(store, 1, [snapshot.data.decode()])
    if not sqlite.has_own_collation(snapshot):
        # An index or a column may need the application's functions, and text may be in no encoding.
        with contextlib.suppress(BadInput, apsw.Error, UnicodeError):
            return _proven(store, 1, list(sqlite.to_sql(snapshot)))
    schema = [f"-- {line}" for definition in snapshot.definitions for line in definition.splitlines()]
    return _proven(
        store, 2, [*schema, _PACKED, *base64.encodebytes(zlib.compress(snapshot.data)).decode().split()]
    )


def store_in(text: str, name: str) -> Store:
    """Return the store that the text of a kept one gives."""
    if not (header := _HEADER.match(text)):
        raise BadInput(f"{name}:1: this is neither a database nor a store that `keep` wrote. Move it away.")
    if int(header[1]) > FORMAT:
        raise BadInput(f"{name}:1: this store has format {header[1]}. Upgrade pytest-storage-invariants.")
    with _restoring(name) as copy:
        if int(header[1]) == 2:
            copy.write_bytes(zlib.decompress(base64.b64decode(text.rpartition(_PACKED)[2])))
        snapshot = _take(header[2], copy, text if int(header[1]) < 2 else "")
    return Store(name, snapshot, (header[3] or "").strip())


def _proven(store: Store, version: int, lines: Sequence[str]) -> str:
    header = f"-- storage-invariants kept store, format {version}\n-- engine: {store.snapshot.engine}"
    text = "\n".join([header, f"-- test: {' '.join(store.test.splitlines())}", *lines, ""])
    try:
        restored = store_in(text, store.name).snapshot
    except BadInput as error:
        problem = f"restoring it raises {first_line(str(error.__context__), 160)}"
    else:
        if _contents(restored) == _contents(store.snapshot):
            return text
        problem = "it differs once it is restored"
    raise BadInput(
        f"the store that {store.test} fills cannot be kept: {problem}. "
        "Mark that test `no_storage_probe` to leave it out."
    )


def _contents(snapshot: Snapshot) -> object:
    """Return all that must survive keeping. The planner's statistics need not."""
    definitions = (sql.strip() for sql in snapshot.definitions)
    return snapshot.tables, sorted(
        sql for sql in definitions if not sql.startswith("CREATE TABLE sqlite_stat")
    )


def read_stores(root: Path, names: Sequence[str]) -> Iterator[Store]:
    """Each name is of a store, or of a folder with stores at any depth. No file is opened for writing."""
    for name in names:
        path = root / Path(name).expanduser()
        files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
        try:
            found = [
                each for each in files if each == path or each.suffix == ".sql" or engine_by_header(str(each))
            ]
            if not found:
                raise BadInput(f"{name} holds no store. Fill it with: storage-invariants keep {name}")
            for file in found:
                yield _read(file, (Path(name) / file.relative_to(path)).as_posix())._replace(
                    file=str(file.absolute())
                )
        except OSError as error:
            raise BadInput(f"the earlier store {name} cannot be read: {error.strerror}.") from None


def _read(file: Path, name: str) -> Store:
    if not (engine := engine_by_header(str(file))):
        return store_in(file.read_bytes().decode("utf-8-sig", errors="replace"), name)
    with _restoring(name) as copy:
        for suffix in ("", *LOGS):
            if os.path.exists(f"{file}{suffix}"):
                shutil.copyfile(f"{file}{suffix}", f"{copy}{suffix}")
        return Store(name, _take(engine, copy, ""))


@contextlib.contextmanager
def _restoring(name: str) -> Iterator[Path]:
    """Yield a path for a scratch database, and turn any error into one that names the store."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield Path(folder, "store")
        except Exception as error:  # DuckDB's errors have no class here, as it may not be installed.
            line, problem = vars(error).get("line", 1), first_line(str(error), 160)
            raise BadInput(
                f"{name}:{line}: this store cannot be restored: {problem}. Keep it again."
            ) from None


def _take(engine: str, copy: Path, script: str) -> Snapshot:
    """Return a snapshot of the file, which the script makes if there is one."""
    if engine == "sqlite":
        return sqlite.from_sql(script, copy) if script else sqlite.take(str(copy))
    from duckdb import connect

    with contextlib.closing(connect(str(copy))) as connection:
        connection.execute(f"SET allowed_directories = [{quote(str(copy.parent))}]")
        connection.execute("SET enable_external_access = false")
        if script:
            connection.execute(script)
        return duckdb.take(lambda sql: connection.execute(sql).fetchall(), str(copy.parent))
