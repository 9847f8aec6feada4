"""The files that hold earlier stores: kept ones, which are SQL text, and real databases."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...core.errors import BadInput
from ...core.snapshot import Snapshot
from ...core.wording import first_line
from ...system.engines.files import LOGS, engine_by_header
from ...system.snapshots import duckdb, sqlite

FORMAT = 1
_HEADER = re.compile(
    r"-- storage-invariants kept store, format (\d+)\s*\n-- engine: (sqlite|duckdb)\s*\n(?:-- test: (.*))?"
)


class Store(NamedTuple):
    name: str
    snapshot: Snapshot
    test: str = ""
    """The one that filled it."""


def text_of(store: Store) -> str:
    snapshot = store.snapshot
    header = f"-- storage-invariants kept store, format {FORMAT}\n-- engine: {snapshot.engine}"
    statements = sqlite.to_sql(snapshot) if snapshot.engine == "sqlite" else [snapshot.data.decode()]
    return "\n".join([header, f"-- test: {' '.join(store.test.splitlines())}", *statements, ""])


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
                yield _read(file, (Path(name) / file.relative_to(path)).as_posix())
        except OSError as error:
            raise BadInput(f"the earlier store {name} cannot be read: {error.strerror}.") from None


def _read(file: Path, name: str) -> Store:
    engine: str | None = engine_by_header(str(file))
    test = script = ""
    if not engine:
        script = file.read_bytes().decode("utf-8-sig", errors="replace")
        if not (header := _HEADER.match(script)):
            raise BadInput(
                f"{name}:1: this is neither a database nor a store that `keep` wrote. Move it away."
            )
        if int(header[1]) > FORMAT:
            raise BadInput(f"{name}:1: this store has format {header[1]}. Upgrade pytest-storage-invariants.")
        engine, test = header[2], (header[3] or "").strip()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "store")
        for suffix in () if script else ("", *LOGS):
            if os.path.exists(f"{file}{suffix}"):
                shutil.copyfile(f"{file}{suffix}", f"{copy}{suffix}")
        try:
            snapshot = _of_sqlite(copy, script) if engine == "sqlite" else _of_duckdb(copy, script)
        except Exception as error:  # DuckDB's errors have no class here, as it may not be installed.
            line = error.__dict__.get("line", 1)
            problem = first_line(str(error), 160)
            raise BadInput(
                f"{name}:{line}: this store cannot be restored: {problem}. Keep it again."
            ) from None
    return Store(name, snapshot, test)


def _of_sqlite(copy: Path, script: str) -> Snapshot:
    return sqlite.from_sql(script, copy) if script else sqlite.take(str(copy))


def _of_duckdb(copy: Path, script: str) -> Snapshot:
    import duckdb as engine

    with contextlib.closing(
        engine.connect(str(copy), config={"enable_external_access": False})
    ) as connection:
        if script:
            connection.execute(script)
        return duckdb.take(lambda sql: connection.execute(sql).fetchall())
