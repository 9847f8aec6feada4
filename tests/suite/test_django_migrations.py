"""A runner migrates a Django database once, and its later processes get a copy."""

from pytest_storage_invariants.engine import pool
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from pytest_storage_invariants.runners.pytest.messages import HeadStart

from .files import project

CHECK = "write.errors_surface"
MIGRATION = """
from django.db import migrations
class Migration(migrations.Migration):
    dependencies = {after}
    operations = [migrations.RunSQL({script!r})]
"""
FILES = {
    "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings",
    "settings": """
        INSTALLED_APPS = ["notes"]
        DATABASES = dict(default=dict(ENGINE="django.db.backends.sqlite3", NAME="db"))
    """,
    "notes/__init__": "",
    "notes/models": "",
    "notes/migrations/__init__": "",
    "notes/store": """
        from django.db import DatabaseError, connection
        def save():
            (is_strict,) = connection.cursor().execute("SELECT is_strict FROM mode").fetchone()
            try:
                connection.cursor().execute("INSERT INTO notes VALUES (1)")
            except DatabaseError:
                if is_strict:
                    raise
        def drops():
            try:
                connection.cursor().execute("INSERT INTO notes VALUES (2)")
            except DatabaseError:
                pass
    """,
    "test_notes": """
        import threading, pytest, notes.store
        @pytest.fixture(scope="session", autouse=True)
        def no_host():  # With a thread, each trial runs in a new process.
            threading.Thread(target=threading.Event().wait, daemon=True).start()
        def test_save(db):
            notes.store.save()
        def test_drops(db):
            notes.store.drops()
    """,
}


def write(root, is_strict=1):
    script = f"CREATE TABLE notes (x); CREATE TABLE mode AS SELECT {is_strict} AS is_strict"
    return project(root, **FILES, **{"notes/migrations/first": MIGRATION.format(after=[], script=script)})


def statuses(root, **options):
    sites = find_and_try_sites(Source(("notes/store.py",), root, **options), [CHECK], len)[CHECK]
    return {site.site.partition(":")[2]: site.status for site in sites}


def test_trials_migrate_once_and_give_the_same_verdicts(tmp_path, monkeypatch):
    copies, plain = [], HeadStart.add
    monkeypatch.setattr(
        HeadStart, "add", lambda known, more: copies.extend(more.migrated) or plain(known, more)
    )
    monkeypatch.setattr(pool, "cores", lambda: 1)
    expected = {"save": "covered", "drops": "failing"}
    assert statuses(write(tmp_path)) == expected
    assert copies == ["default"]
    monkeypatch.setattr(HeadStart, "add", lambda _known, more: copies.extend(more.migrated))
    assert statuses(tmp_path) == expected
    assert len(copies) > 2  # With no copy kept, each test's control migrates.


def test_the_cache_notices_an_edited_and_a_new_migration(tmp_path):
    assert statuses(write(tmp_path), cache=True)["save"] == "covered"
    assert statuses(write(tmp_path, is_strict=0), cache=True)["save"] == "failing"
    assert statuses(write(tmp_path), cache=True)["save"] == "covered"
    second = MIGRATION.format(after=[("notes", "first")], script="UPDATE mode SET is_strict = 0")
    (tmp_path / "notes/migrations/second.py").write_text(second)
    assert statuses(tmp_path, cache=True)["save"] == "failing"
