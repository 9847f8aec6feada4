"""Pull requests against a real source. tests/ledger/test_site_proof.py has the rules, on literal verdicts."""

import shutil
from pathlib import Path

import pytest

from .project import STATUS

STORED = Path(__file__).parents[1] / "formats" / "project-0.2"
CACHE, TESTS = "shop/cache.py", "tests/proof_cache.py"
CLEAR = 'def clear(db):\n    with db:\n        db.execute("DELETE FROM cache")\n'
CARELESS = (
    'def clear(db):\n    try:\n        with db:\n            db.execute("DELETE FROM cache")\n'
    "    except sqlite3.Error:\n        pass\n"
)
LOST = "is no longer tried at shop/cache.py:clear"


@pytest.fixture(scope="session")
def refreshed(tmp_path_factory):
    """The committed files, once a test has brought them up to date."""
    return tmp_path_factory.mktemp("refreshed") / "docs"


@pytest.fixture
def shop(project, refreshed):
    """`put` drops the errors of a helper, and `except_at` names it. `clear` is sound."""
    shutil.copytree(STORED, project.path, dirs_exist_ok=True)
    project.replace("invariants.yaml", "shop/db.py:execute", "shop/cache.py:put")
    if refreshed.exists():
        shutil.copytree(refreshed, project.path / "docs", dirs_exist_ok=True)
    else:
        run = project.pytest("--invariants-accept")
        assert run.status == 0, run.text
        shutil.copytree(project.path / "docs", refreshed)
    project.git("init", "--initial-branch=main")
    project.commit()
    return project


def mark(marker):
    return lambda shop: shop.replace(TESTS, "def test_clear", f"@pytest.mark.{marker}\ndef test_clear")


def deselect(shop):
    shop.write("pytest.ini", shop.read("pytest.ini") + "addopts = -k 'not test_clear'\n")


def depend(shop):
    shop.replace(TESTS, "def test_put(db):\n", "RAN = []\ndef test_put(db):\n    RAN.append(1)\n")
    shop.replace(TESTS, "def test_clear(db):\n", "def test_clear(db):\n    assert RAN\n")


def delete_the_test(shop):
    shop.replace(TESTS, "def test_clear", "def unused")


def move_to(module):
    def move(shop):
        shop.write(f"{module.replace('.', '/')}.py", f"import sqlite3\n{CARELESS}")
        shop.replace(CACHE, CARELESS, f"from {module} import clear\n")

    return move


def hide_behind_the_helper(shop):
    shop.replace(CACHE, 'with db:\n            db.execute("DELETE', 'execute(db, "DELETE')


@pytest.mark.parametrize(
    ("way_round", "said"),
    [
        (mark("skip"), LOST),
        (mark("xfail"), "shop/cache.py:clear"),
        (mark("no_storage_probe"), LOST),
        (deselect, LOST),
        (depend, "shop/cache.py:clear"),
        (delete_the_test, LOST),
        (move_to("elsewhere"), "is untried at the new site elsewhere.py:clear"),
        (move_to("shop.test_cache"), "is failing"),
        (hide_behind_the_helper, "is failing"),
    ],
)
def test_a_swallowed_error_cannot_be_slipped_past_the_gate(shop, way_round, said):
    shop.replace(CACHE, CLEAR, CARELESS)
    way_round(shop)
    run = shop.pytest("--invariants-accept")
    assert said in run.text.partition("= storage invariants =")[2], run.text
    assert shop.command("diff", "main").status == 1


def test_refactoring_stays_green_before_and_after_the_files_are_refreshed(shop):
    shop.replace(
        CACHE, "def put(db, key):\n", "def put(db, key):\n    _store(db, key)\ndef _store(db, key):\n"
    )
    shop.write("shop/purge.py", CLEAR.replace("clear", "purge"))
    shop.replace(CACHE, CLEAR, "from .purge import purge\n")
    shop.replace(TESTS, "cache.clear", "cache.purge")
    for flag in ("--invariants-check", "--invariants"):
        run = shop.pytest(flag)
        assert (run.status, "excuses shop/cache.py:_store" in run.text) == (0, True), run.text
    assert '"shop/purge.py:purge"' in shop.read(STATUS)
    assert shop.command("diff", "main").status == 0


def test_a_caller_of_a_site_that_has_other_tests_cannot_lose_its_own(shop):
    shop.write("shop/views.py", "from .cache import clear\ndef reset(db):\n    clear(db)\n")
    shop.write(TESTS, f"{shop.read(TESTS)}from shop import views\ndef test_reset(db):\n    views.reset(db)\n")
    assert shop.pytest("--invariants").status == 0
    shop.replace(TESTS, "def test_reset", "@pytest.mark.skip\ndef test_reset")
    run = shop.pytest("--invariants-check")
    assert (run.status, "is no longer tried at shop/views.py:reset" in run.text) == (1, True), run.text
