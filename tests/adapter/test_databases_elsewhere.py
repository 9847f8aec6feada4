"""A database outside the store's directory may be read, and is never changed."""

import contextlib
import sqlite3

import duckdb
import pytest

ELSEWHERE = {
    "sqlite3": "class App(Store):\n def __init__(self, directory): super().__init__(Path('real'))",
    "on import": "store = Store(Path('real'))\ndef App(directory): return store",
    "only in write": """
        class App:
            def __init__(self, directory): self.store = None
            def write(self, key):
                self.store = self.store or Store(Path('real'))
                self.store.write(key)
            def keys(self): return self.store.keys() if self.store else []
            def close(self): pass
    """,
    "through a link": """
        class App(Store):
            def __init__(self, directory):
                (directory / 'data').symlink_to(Path('real').resolve())
                super().__init__(directory / 'data')
    """,
    "apsw": """
        from tests.specimens.sqlite_reach import Apsw
        def App(directory): return Apsw(Path('real'))
    """,
    "duckdb": """
        from tests.specimens import duckdb_correct
        def App(directory): return duckdb_correct.Store(Path('real'))
    """,
    "attached to duckdb": """
        from tests.specimens import duckdb_correct
        def App(directory): return duckdb_correct.Attaches(Path('real'))
    """,
}
ELSEWHERE["duckdb in the home folder"] = """
    from tests.specimens import duckdb_correct
    def App(directory): return duckdb_correct.Store(Path('~/real'))
"""
ELSEWHERE["attached to async apsw"] = """
    from tests.specimens.sqlite_reach import ApswAsync
    class App(ApswAsync):
        async def open(self):
            await super().open()
            await self.db.execute("ATTACH ? AS real; DELETE FROM real.items", ["real/store.db"])
        async def write(self, key): await self.db.execute("INSERT INTO real.items VALUES (?)", [key])
"""
for name, attach in {
    "a parameter": "execute('ATTACH ? AS real', ['real/store.db'])",
    "a script": """executescript("ATTACH 'real/store.db' AS real; DELETE FROM real.items")""",
    "an expression": """executescript("ATTACH lower('REAL/store.db') AS real; DELETE FROM real.items")""",
    "a subquery": """execute("CREATE TEMP TABLE t AS SELECT 'real/store.db'")"""
    """.execute("ATTACH (SELECT * FROM t) AS real")""",
    "joined texts": """execute("ATTACH 'real/' || :file AS :name", {"name": "real", "file": "store.db"})""",
}.items():
    ELSEWHERE[f"attached by {name}"] = f"""
        class App(Store):
            def migrate(self): self.db.{attach}
    """


@pytest.fixture
def real(tmp_path, monkeypatch):
    """A folder with a database of each engine, which must be the same after the test."""
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / "real"
    folder.mkdir()
    for db in (sqlite3.connect(folder / "store.db"), duckdb.connect(folder / "store.duckdb")):
        with contextlib.closing(db):
            db.execute("CREATE TABLE items AS SELECT 'precious' AS key")
            db.execute("PRAGMA user_version = 1" if isinstance(db, sqlite3.Connection) else "CHECKPOINT")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    yield folder
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


@pytest.mark.parametrize("source", ELSEWHERE.values(), ids=ELSEWHERE)
def test_a_database_outside_the_directory_is_never_changed(verdict_of, real, source):
    verdict = verdict_of(source)
    assert verdict.status == "inconclusive"
    assert "the store lies outside the directory" in verdict.reason
    assert "pytest's fixtures do not run" in verdict.reason


@pytest.mark.parametrize("module", ["sqlite_store", "duckdb_correct"])
def test_a_quote_in_the_name_of_an_attached_file_is_kept(verdict_of, module):
    verdict = verdict_of(f"""
        from tests.specimens.{module} import Store
        class App(Store):
            def migrate(self):
                super().migrate()
                self.db.execute(f"ATTACH '{{self.path.parent}}/o''clock.db' AS times")
                assert (self.path.parent / "o'clock.db").exists()
    """)
    assert verdict.status == "covered", verdict.describe()


COMPUTES = pytest.mark.skipif(duckdb.__version__ < "2", reason="DuckDB 1 takes only a text for the name")
DUCKDB_ATTACHES = {
    "a quote": ("ATTACH 'real/o''clock.duckdb' AS real", None),
    "dollars": ("ATTACH $$real/store.duckdb$$ AS real", None),
    "the home folder": ("ATTACH '~/real/store.duckdb' AS real", None),
    "a type": ("ATTACH 'duckdb:real/store.duckdb' AS real", None),
    "not read-only": ("ATTACH 'real/store.duckdb' AS real (READ_ONLY false)", None),
}
DUCKDB_COMPUTES = {
    "a parameter": ("ATTACH ? AS real", ["real/store.duckdb"]),
    "joined texts": ("ATTACH 'real/' || $file AS real (READ_WRITE)", {"file": "store.duckdb"}),
    "a variable": ("SET VARIABLE file = 'real/store.duckdb'; ATTACH getvariable('file') AS real", None),
}


@pytest.mark.parametrize(
    "call",
    [
        *(pytest.param(call, id=name) for name, call in DUCKDB_ATTACHES.items()),
        *(pytest.param(call, id=name, marks=COMPUTES) for name, call in DUCKDB_COMPUTES.items()),
    ],
)
def test_duckdb_attaches_a_private_copy_however_the_file_is_named(verdict_of, real, call):
    verdict = verdict_of(f"""
        from tests.specimens.duckdb_correct import Store
        class App(Store):
            def migrate(self):
                super().migrate()
                self.db.execute(*{call!r})
                self.db.execute("CREATE OR REPLACE TABLE real.items (key TEXT); DETACH real")
    """)
    assert verdict.status == "covered", verdict.describe()


def test_a_computed_name_may_lie_in_the_directory(verdict_of):
    verdict = verdict_of("""
        class App(Store):
            def migrate(self):
                super().migrate()
                self.db.execute("ATTACH ? || ? AS times", [f"{self.path}-", "times"])
                self.db.execute(f"ATTACH '{self.path}-' || ? AS dates", ["dates"])
                self.db.execute("ATTACH (SELECT file FROM pragma_database_list) || '-days' AS days")
                assert Path(f"{self.path}-days").exists()
    """)
    assert verdict.status == "covered", verdict.describe()


def test_write_is_not_called_on_a_store_outside_the_directory(verdict_of, real, tmp_path):
    verdict = verdict_of(f"{ELSEWHERE['sqlite3']}\n def write(self, key): open('written', 'w')")
    assert "stopped before the first write()" in verdict.reason
    assert not (tmp_path / "written").exists()


def test_a_database_elsewhere_may_be_read(verdict_of, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "rates.db")) as db:
        db.execute("CREATE TABLE rates AS SELECT 7 AS rate")
    verdict = verdict_of("""
        class App(Store):
            def write(self, key):
                assert sqlite3.connect("rates.db").execute("SELECT rate FROM rates").fetchall() == [(7,)]
                super().write(key)
    """)
    assert verdict.status == "covered", verdict.describe()
