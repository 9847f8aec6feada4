"""Calls each example in `app`, which is a copy of `broken` or of `mended`."""

import asyncio
import contextlib
import importlib
import sqlite3
from pathlib import Path

import duckdb
import pytest

SCHEMA = "CREATE TABLE orders (n INT); CREATE TABLE lines (n INT); CREATE TABLE stars AS SELECT 0 AS n"
EXAMPLES = (
    "save",
    "order",
    "in_steps",
    "refill",
    "migrate",
    "star",
    "count",
    "beside_reader",
    "beside_writer",
    "recover",
    "hide",
    "hand_on",
)
MODULES = [importlib.import_module(f"app.{file.stem}") for file in sorted(Path("app").glob("*.py"))]


@pytest.mark.parametrize(
    ("module", "name"), [(module, name) for module in MODULES for name in EXAMPLES if hasattr(module, name)]
)
def test_example(tmp_path, module, name):
    path, is_duckdb = str(tmp_path / "app.db"), module.__name__ == "app.on_duckdb"
    with contextlib.closing((duckdb if is_duckdb else sqlite3).connect(path)) as db:
        (db.execute if is_duckdb else db.executescript)(SCHEMA)
    connect, example = getattr(module, f"connect_{name}", module.connect), getattr(module, name)

    async def in_a_loop():
        db = await connect(path)
        try:
            await example(db)
        finally:
            await db.close()

    if module.__name__ == "app.on_aiosqlite":
        asyncio.run(in_a_loop())
    else:
        db = connect(path)
        example(db)
