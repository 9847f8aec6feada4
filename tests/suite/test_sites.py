"""The checks with no adapter, on small projects that have only happy-path tests."""

import contextlib
import re
import shutil
import sqlite3
import textwrap
from pathlib import Path

import pytest

from pytest_storage_invariants.errors import BadInput
from pytest_storage_invariants.harness.suite.checks import SOURCE_CHECKS, verdict_of
from pytest_storage_invariants.harness.suite.runner import Source, find_and_try_sites
from tests.examples.incidents import INCIDENTS

SHOP = Path(__file__).with_name("shop")


def sites_of(root, *names, checks=SOURCE_CHECKS, arguments=()):
    return find_and_try_sites(Source(names, root, arguments, timeout=2), list(checks), lambda _line: None)


def failing(found):
    return {
        (check, site.site) for check, sites in found.items() for site in sites if site.status == "failing"
    }


def project(folder, **files):
    for name, text in {"pytest.ini": "[pytest]", **files}.items():
        path = folder / (name if "." in name else f"{name}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
    return folder


def test_exactly_the_marked_functions_fail_and_nothing_is_written(tmp_path):
    root = shutil.copytree(SHOP, tmp_path / "shop")
    found = sites_of(root, arguments=("--junitxml=junit.xml", "-n2"))
    marked = {
        (check, file.name, name)
        for file in (root / "shop").glob("*.py")
        for name, check in re.findall(r"def (\w+)\(.*# fails (\S+)", file.read_text())
    }
    assert {
        (check, *re.fullmatch(r"shop/(.*):(?:.*\.)?(\w+)", site).groups()) for check, site in failing(found)
    } == marked
    sites = {site.site.rpartition(":")[2]: site for site in found["write.errors_surface"]}
    assert (sites["Shop.always_raises"].status, sites["Shop.careful"].status) == ("untried", "covered")
    assert "Shop.is_kept_out" not in sites
    assert sites["Shop.hands_to_a_thread.drain"].entry_points == ("shop/plain.py:Shop.hands_to_a_thread",)
    swallows = sites["Shop.swallows"]
    file, line = swallows.where.split(":")
    assert "INSERT" in (root / file).read_text().splitlines()[int(line) - 1]
    assert swallows.test == "tests/shop_cases.py::test_shop[swallows]"
    assert [event.outcome for event in swallows.history if event.culprit] == ["violated"]
    assert {path.name for path in root.iterdir()} == {"shop", "tests", "pytest.ini"}

    errors = found["write.errors_surface"]
    known = [site.site for site in errors if site.status == "failing"]
    assert verdict_of("write.errors_surface", errors, known).status == "covered"
    assert verdict_of("write.errors_surface", errors, known[1:]).reason.startswith(known[0])
    assert verdict_of("write.errors_surface", [sites["Shop.always_raises"]]).status == "inconclusive"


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
    assert verdict_of(check, found[check]).status == status, found
    assert bool(failing(found)) == (status == "failing")


def test_django_tests_are_run_outside_their_transaction(tmp_path):
    root = project(
        tmp_path,
        **{"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings", "blog/__init__.py": ""},
        settings="""
            INSTALLED_APPS = ["blog"]
            DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        """,
        **{
            "blog/models.py": """
                from django.db import models, transaction

                class Post(models.Model):
                    id = models.AutoField(primary_key=True)

                def publish():
                    Post.objects.create()

                def publish_once():
                    with transaction.atomic():
                        Post.objects.exists() or Post.objects.create()
            """
        },
        test_blog="""
            from django.test import TestCase
            from blog import models

            def test_publish(db): models.publish()

            class Once(TestCase):
                def test_it(self): models.publish_once()
        """,
    )
    (sites,) = sites_of(root, "blog", checks=["writer.waits_for_writer"]).values()
    assert {site.site: site.status for site in sites} == {
        "blog/models.py:publish": "covered",
        "blog/models.py:publish_once": "failing",
    }


SWALLOWS = """
    import contextlib, sqlite3
    db = sqlite3.connect({!r})
    db.execute("CREATE TABLE IF NOT EXISTS t (x)")

    def add():
        with contextlib.suppress(sqlite3.Error), db:
            db.execute("INSERT INTO t VALUES (1)")
"""
TEST = "import app\ndef test_add(): app.add()"


def test_a_connection_that_is_opened_on_import_is_not_shared_between_runs(tmp_path):
    found = sites_of(
        project(tmp_path, app=SWALLOWS.format(":memory:"), test_app=TEST), checks=["write.errors_surface"]
    )
    assert failing(found) == {("write.errors_surface", "app.py:add")}


def test_a_database_from_before_the_run_is_not_disturbed(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "real.db")) as real:
        real.execute("CREATE TABLE t (x)")
        found = sites_of(project(tmp_path, app=SWALLOWS.format("real.db"), test_app=TEST))
        assert real.execute("SELECT count(*) FROM t").fetchall() == [(1,)]  # From the one watched run.
    assert {site.status for sites in found.values() for site in sites} == {"untried"}
    assert "was there before the run" in found["write.errors_surface"][0].reason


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
