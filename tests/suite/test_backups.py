"""Backups and restores by the engine and by child processes."""

from .files import project
from .test_sites import sites_of

APP = """
    import contextlib, os, sqlite3, subprocess, sys
    import apsw, duckdb
    def connect(path):
        db = sqlite3.connect(path)
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        return db
    def vacuum_into(db, path, to): db.execute("VACUUM main INTO ?", [to])
    def backup_api(db, path, to): db.backup(sqlite3.connect(to))
    def on_apsw(db, path, to):
        with apsw.Connection(to).backup("main", apsw.Connection(path), "main") as backup:
            backup.step()
    def immutable(db, path, to):
        sqlite3.connect(f"file:{path}?immutable=1", uri=True).backup(sqlite3.connect(to))
    def cp(db, path, to): subprocess.run(["cp", "-p", path, to], check=True)
    def cat(db, path, to): os.system(f"cat {path} > {to}")
    def cp_with_log(db, path, to):
        os.mkdir(to)
        subprocess.run(f"cp {path}* {to}", shell=True, check=True)
    def tar_of_folder(db, path, to): subprocess.run(["tar", "cf", to, os.path.dirname(path)], check=True)
    def pipeline(db, path, to): subprocess.run(f"cat {path} | gzip > {to}", shell=True, check=True)
    def child_with_api(db, path, to):
        code = "import sys; from sqlite3 import connect; connect(sys.argv[1]).backup(connect(sys.argv[2]))"
        subprocess.run([sys.executable, "-c", code, path, to], check=True)
    def script(db, path, to): subprocess.run(["sh", "backup.sh"], check=True)
    def no_backup(db, path, to): subprocess.run(["ls", path], check=True)
    def export(db, to): db.execute(f"EXPORT DATABASE '{to}'")
    def copy_from(db, to): db.execute(f"ATTACH '{to}' AS spare; COPY FROM DATABASE notes TO spare")
    def restore_by_cp(old, path): subprocess.run(["cp", old, path], check=True)
    def restore_by_api(old, path):
        with contextlib.closing(sqlite3.connect(path)) as db:
            sqlite3.connect(old).backup(db)
"""
TESTS = """
    import duckdb, pytest, app
    NAMES = "vacuum_into backup_api on_apsw immutable cp cat cp_with_log tar_of_folder pipeline"
    @pytest.mark.parametrize("name", [*NAMES.split(), "child_with_api", "script", "no_backup"])
    def test_sqlite(tmp_path, name):
        (tmp_path / "data").mkdir()
        path = str(tmp_path / "data" / "notes.db")
        getattr(app, name)(app.connect(path), path, str(tmp_path / "to"))
    @pytest.mark.parametrize("function", [app.export, app.copy_from])
    def test_duckdb(tmp_path, function):
        db = duckdb.connect(str(tmp_path / "notes.duckdb"))
        db.execute("CREATE TABLE texts (text TEXT)")
        function(db, tmp_path / "to")
    @pytest.mark.parametrize("function", [app.restore_by_cp, app.restore_by_api])
    def test_restore(tmp_path, function):
        db = app.connect(tmp_path / "notes.db")
        db.execute("VACUUM INTO ?", [str(tmp_path / "old")])
        db.close()
        function(tmp_path / "old", tmp_path / "notes.db")
"""


def test_each_way_of_copying_is_judged_or_untried(tmp_path):
    checks = ["backup.holds_acknowledged_writes", "restore.yields_backup"]
    found = sites_of(
        project(tmp_path, app=APP, test_app=TESTS, **{"backup.sh": "true"}), "app", checks=checks
    )
    backups, restores = (
        {site.site.removeprefix("app.py:"): site.status for site in found[check]} for check in checks
    )
    covered = "vacuum_into backup_api on_apsw cp_with_log tar_of_folder child_with_api export copy_from"
    assert backups == {
        **dict.fromkeys(covered.split(), "covered"),
        **dict.fromkeys(["immutable", "cp", "cat"], "failing"),
        **dict.fromkeys(["pipeline", "script"], "untried"),
    }, [(site.site, site.reason) for site in found[checks[0]]]
    assert restores == {"restore_by_cp": "failing", "restore_by_api": "covered"}
