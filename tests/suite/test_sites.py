"""The checks with no adapter, on small projects that have only happy-path tests."""

import re
import shutil
from pathlib import Path

import pytest

from pytest_storage_invariants.checks.catalog import EXPERIMENTS, SOURCE_CHECKS
from pytest_storage_invariants.core.diagnostics import grouped
from pytest_storage_invariants.core.errors import BadInput
from pytest_storage_invariants.core.merge import verdict_of
from pytest_storage_invariants.engine.probe import Source, find_and_try_sites
from tests.examples.incidents import INCIDENTS

from .files import project

SHOP = Path(__file__).with_name("shop")
HANDLERS = Path(__file__).with_name("handlers")
TWINS = Path(__file__).with_name("twins")
OF_ONE_CALL = [
    id for id, check in EXPERIMENTS.items() if check.cost < 2 and not {"copy", "replace"} & {*check.on}
]


def sites_of(root, *names, checks=OF_ONE_CALL, arguments=()):
    return find_and_try_sites(Source(names, root, arguments, timeout=2), list(checks), lambda _line: None)


def failing(found):
    return {
        (check, site.site) for check, sites in found.items() for site in sites if site.status == "failing"
    }


def assert_only_the_marked_fail(found, package):
    marked = {
        (check, file.name, name)
        for file in package.glob("*.py")
        for name, checks in re.findall(r"def (\w+)\(.*# fails (.+)", file.read_text())
        for check in checks.split()
    }
    names = re.compile(r"\w+/(.*):(?:.*\.)?(\w+)")
    assert {(check, *names.fullmatch(site).groups()) for check, site in failing(found)} == marked


def test_handlers_in_each_framework_are_judged_by_what_the_test_is_told():
    found = sites_of(HANDLERS, "notes")
    assert_only_the_marked_fail(found, HANDLERS / "notes")
    untried = {
        (check, site.site.rpartition(":")[2])
        for check in ("write.errors_surface", "write.is_atomic")
        for site in found[check]
        if site.status == "untried"
    }
    assert untried == {
        ("write.errors_surface", "has_no_test"),
        ("write.is_atomic", "has_no_test"),
        ("write.is_atomic", "commits_in_steps"),
    }
    assert not [site for site in found["write.errors_surface"] if site.site.endswith(":run")]


def test_no_later_call_flag_or_wait_hides_what_an_error_does():
    checks = ["write.errors_surface", "write.is_atomic", "failure.leaves_nothing_behind"]
    found = sites_of(Path(__file__).with_name("errors"), "till", checks=checks)
    assert_only_the_marked_fail(found, Path(__file__).with_name("errors") / "till")
    untried = {site.site.rpartition(":")[2] for site in found[checks[0]] if site.status == "untried"}
    assert untried == {"backs_off_on_an_event"}
    (advised,) = (site for site in found[checks[2]] if site.harm == "advice")
    assert advised.site == "till/leaving.py:Till.tidies_now_and_then"
    assert "only after its commit" in advised.fix
    assert advised.excerpts


def test_a_pools_transaction_is_one_step_whichever_call_the_test_is_in(tmp_path):
    files = {
        "app.py": """
            import contextlib, sqlite3, threading
            from concurrent.futures import ThreadPoolExecutor
            begun, closing = threading.Event(), threading.Event()
            def add(path):
                with contextlib.closing(sqlite3.connect(path)) as db, db:
                    db.execute("BEGIN")
                    begun.set()
                    closing.wait()
                    db.execute("INSERT INTO notes VALUES ('a')")
            def save(path):
                job = ThreadPoolExecutor(1).submit(add, path)
                begun.wait()
                return job
            def close(job):
                closing.set()
                job.result()
        """,
        "test_app.py": """
            import sqlite3, app
            def test_save(tmp_path):
                sqlite3.connect(tmp_path / "a.db").execute("CREATE TABLE notes (text)")
                app.close(app.save(tmp_path / "a.db"))
        """,
    }
    project(tmp_path, **files)
    found = sites_of(tmp_path, "app", checks=["write.errors_surface", "failure.leaves_nothing_behind"])
    verdicts = [[(site.site, site.status) for site in sites] for sites in found.values()]
    assert verdicts == 2 * [[("app.py:add", "covered")]], found


def test_races_kills_and_copies_are_told_from_their_look_alikes():
    found = sites_of(TWINS, "bank", checks=SOURCE_CHECKS.keys() - OF_ONE_CALL)
    assert_only_the_marked_fail(found, TWINS / "bank")
    sites = {site.site.rpartition(":")[2]: site for site in found["callers.safe_across_processes"]}
    untried = {name for name, site in sites.items() if site.status == "untried"}
    assert untried == {"takes_a_lock_of_its_own", "waits_for_the_last_job"}
    assert sites["retries_optimistically"].reason == "tables and results were those of two calls in turn"
    assert sites["on_apsw"].grid.rows[0] == ("totals", "(2)", "(1)")


def test_exactly_the_marked_functions_fail_and_nothing_is_written(tmp_path):
    root = shutil.copytree(SHOP, tmp_path / "shop")
    found = sites_of(root, arguments=("--junitxml=junit.xml", "-n2"))
    assert_only_the_marked_fail(found, root / "shop")
    sites = {site.site.rpartition(":")[2]: site for site in found["write.errors_surface"]}
    assert (sites["Shop.always_raises"].status, sites["Shop.careful"].status) == ("untried", "covered")
    assert sites["Shop.is_kept_out"].reason == "no test was seen to run its SQL"
    assert "never returns" in sites["Shop.hands_to_a_thread.drain"].reason
    swallows = sites["Shop.swallows"]
    file, line = swallows.where.split(":")
    assert "INSERT" in (root / file).read_text().splitlines()[int(line) - 1]
    assert swallows.test == "tests/shop_cases.py::test_shop[swallows]"
    (marked,) = (line.text for line in swallows.excerpts[0].lines if line.is_to_change)
    assert marked.strip().startswith("with contextlib.suppress(")
    assert {path.name for path in root.iterdir()} == {"shop", "tests", "pytest.ini"}

    errors = found["write.errors_surface"]
    known = [site.site for site in errors if site.status == "failing"]
    assert verdict_of(errors, known).status == "covered"
    assert verdict_of(errors, known[1:]).reason.startswith(known[0])
    assert verdict_of([sites["Shop.always_raises"]]).status == "inconclusive"


HAPPY_PATHS = {
    "janitor": (
        "checkpoint.never_silently_noops",
        "events = dashboard.Events(tmp_path); events.record(['a']); dashboard.Janitor(events.path).sweep()",
    ),
    "watched fetch": ("writer.survives_readers", "fetch.Pages(tmp_path).fetch(['a'], str.encode)"),
    "window": ("checkpoint.refusal_is_not_fatal", "pipeline.Pipeline(print).process(['a'])"),
}


@pytest.mark.parametrize("status", ["failing", "covered"])
@pytest.mark.parametrize("name", HAPPY_PATHS)
def test_each_incident_is_caught_and_its_fix_passes(tmp_path, name, status):
    incident, (check, body) = INCIDENTS[name], HAPPY_PATHS[name]
    root = incident.relived(tmp_path).root
    if status == "covered":
        shutil.copy(incident.fixed().root / f"{incident.application}.py", root)
    project(root, test_happy=f"import {incident.application}\ndef test_it(tmp_path): {body}")
    checks = [check] if status == "failing" else {check, "checkpoint.never_silently_noops"}
    found = sites_of(root, f"{incident.application}.py", checks=checks, arguments=("test_happy.py",))
    assert verdict_of(found[check]).status == status, found
    assert bool(failing(found)) == (status == "failing")


def test_a_deferred_begin_is_one_finding_at_the_function_that_holds_it(tmp_path):
    app = """
        import contextlib, sqlite3

        @contextlib.contextmanager
        def atomic(db):
            db.execute("BEGIN")
            with db:
                yield

        def add(db):
            with atomic(db):
                db.execute("SELECT * FROM t").fetchall()
                db.execute("INSERT INTO t VALUES (1)")

        def clear(db):
            with atomic(db):
                db.execute("SELECT * FROM t").fetchall()
                db.execute("DELETE FROM t")

        def own(db):
            db.execute("BEGIN")
            with db:
                db.execute("SELECT * FROM t").fetchall()
                db.execute("INSERT INTO t VALUES (2)")
    """
    test = """
        import app, sqlite3

        def test_it(tmp_path):
            db = sqlite3.connect(tmp_path / "a.db", isolation_level=None)
            db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
            app.add(db), app.clear(db), app.own(db)
    """
    found = sites_of(project(tmp_path, app=app, test_app=test), checks=["writer.waits_for_writer"])
    assert {site for _, site in failing(found)} >= {"app.py:add", "app.py:clear", "app.py:own"}
    (finding,) = grouped((check, site) for check in found for site in found[check])
    assert (finding.first.cause, finding.harm) == ("a deferred BEGIN", "outage")


def test_a_check_that_raises_leaves_its_site_untried_and_the_run_goes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(EXPERIMENTS["write.is_atomic"], "logic", lambda _write, _run: int("complete"))
    root = project(tmp_path, app=SWALLOWS.format(":memory:"), test_app=TEST)
    found = sites_of(root, checks=["write.is_atomic", "write.errors_surface"])
    (site,) = found["write.is_atomic"]
    assert (site.status, "ValueError: invalid literal" in site.reason) == ("untried", True)
    assert failing(found) == {("write.errors_surface", "app.py:add")}


SWALLOWS = """
    import contextlib, sqlite3
    db = sqlite3.connect({!r})
    db.execute("CREATE TABLE IF NOT EXISTS t (x)")

    def add():
        with contextlib.suppress(sqlite3.Error), db:
            db.execute("INSERT INTO t VALUES (1)")
"""
TEST = "import app\ndef test_add(): app.add()"


@pytest.mark.parametrize("shortcuts", ["on", "off"])
def test_a_connection_that_is_opened_on_import_is_not_shared_between_runs(tmp_path, monkeypatch, shortcuts):
    monkeypatch.setenv("STORAGE_INVARIANTS_SHORTCUTS", shortcuts)
    found = sites_of(
        project(tmp_path, app=SWALLOWS.format(":memory:"), test_app=TEST), checks=["write.errors_surface"]
    )
    assert failing(found) == {("write.errors_surface", "app.py:add")}


def test_without_shortcuts_a_rival_outlasts_a_long_busy_timeout_and_what_follows(tmp_path, monkeypatch):
    monkeypatch.setenv("STORAGE_INVARIANTS_SHORTCUTS", "off")
    app = """
        import sqlite3, time

        def tidy(path):
            db = sqlite3.connect(path, timeout=3.3)
            db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            time.sleep(0.2)
    """
    test = "import app\ndef test_tidy(tmp_path): app.tidy(tmp_path / 'a.db')"
    found = sites_of(project(tmp_path, app=app, test_app=test), checks=["checkpoint.never_silently_noops"])
    assert failing(found) == {("checkpoint.never_silently_noops", "app.py:tidy")}


@pytest.mark.parametrize(
    ("files", "names", "message"),
    [
        ({"app": ""}, (), "no tests"),
        ({"test_app": "def test_it(): pass"}, (), "no test opened a database"),
        (
            {"test_app": "import absent"},
            (),
            "cannot collect the tests: test_app.py: .*No module named 'absent'",
        ),
        ({"conftest": "import absent"}, (), "cannot collect the tests: .*No module named 'absent'"),
        ({"test_app": "def test_it(): pass"}, ("absent",), "'absent' matches nothing"),
    ],
)
def test_an_unusable_project_gets_one_clear_message(tmp_path, files, names, message):
    with pytest.raises(BadInput, match=message) as raised:
        sites_of(project(tmp_path, **files), *names)
    assert "\n" not in str(raised.value)


def test_an_error_that_is_returned_as_text_fails_only_where_the_caller_drops_it(tmp_path):
    add = """
        def {0}(db):
            try:
                with db:
                    db.execute("INSERT INTO t VALUES (1)")
            except Exception as error:
                return f"failed: {{error}}"
    """
    callers = """
        def screen(db):
            message = kept(db)
            dropped(db)
    """
    test = """
        import sqlite3, app

        def test_it():
            db = sqlite3.connect(":memory:")
            db.execute("CREATE TABLE t (x)")
            app.screen(db)
    """
    root = project(tmp_path, app=add.format("kept") + add.format("dropped") + callers, test_app=test)
    sites = sites_of(root, checks=["write.errors_surface"])["write.errors_surface"]
    assert {site.site: site.harm for site in sites} == {"app.py:kept": "advice", "app.py:dropped": "data"}


def test_a_session_is_to_be_rolled_back_by_whoever_made_it(tmp_path):
    app = """
        import sqlalchemy as sa
        from sqlalchemy import orm

        class Note(orm.declarative_base()):
            __tablename__ = "notes"
            id = sa.Column(sa.Integer, primary_key=True)

        def given(session):
            session.add(Note())
            session.commit()

        class Store:
            def __init__(self, engine):
                self.session = orm.Session(engine)

            def own(self):
                self.session.add(Note())
                self.session.commit()
    """
    test = """
        import app, pytest

        @pytest.fixture
        def engine():
            app.Note.metadata.create_all(engine := app.sa.create_engine("sqlite://"))
            return engine

        def test_given(engine):
            app.given(session := app.orm.Session(engine))
            session.close()

        def test_own(engine):
            (store := app.Store(engine)).own()
            store.session.close()
    """
    found = sites_of(project(tmp_path, app=app, test_app=test), checks=["failure.leaves_nothing_behind"])
    assert {site for _, site in failing(found)} == {"app.py:Store.own"}
