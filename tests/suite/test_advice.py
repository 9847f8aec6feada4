"""Each shared fix is given in the words of its stack, and code that follows it passes the check and the gate.

`advice/broken` has a module for each stack, and `advice/mended` has the same code with each fix applied.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_storage_invariants.cli import main
from pytest_storage_invariants.core import fixes

from .test_sites import failing, sites_of

ADVICE = Path(__file__).with_name("advice")
EXAMPLES = {
    "save": ("failure.leaves_nothing_behind", fixes.ROLL_BACK),
    "order": ("write.survives_retry", fixes.SAFE_TO_RETRY),
    "in_steps": ("write.survives_retry", fixes.SAFE_TO_RETRY),
    "refill": ("write.is_atomic", fixes.ONE_TRANSACTION),
    "migrate": ("write.survives_retry", fixes.EXPLICIT_BEGIN),
    "star": ("callers.safe_across_processes", fixes.LOCK_FIRST),
    "count": ("writer.waits_for_writer", fixes.LOCK_FIRST),
    "beside_reader": ("writer.survives_readers", fixes.USE_WAL),
    "beside_writer": ("writer.waits_for_writer", fixes.BUSY_TIMEOUT),
    "recover": ("failure.leaves_nothing_behind", fixes.CLEAN_UP),
    "hide": ("write.errors_surface", fixes.LET_IT_THROUGH),
    "hand_on": ("write.errors_surface", fixes.HAND_IT_BACK),
}
CHECKS = sorted({check for check, _ in EXAMPLES.values()})
BEGUN_IN = {("django", "count"): "django", ("library", "count"): "peewee"}
STACKS = [
    stack
    for file in sorted((ADVICE / "broken").glob("on_*.py"))
    if (stack := file.stem.removeprefix("on_")) != "autocommit_off" or sys.version_info >= (3, 12)
]


def install(form, stacks, folder):
    (folder / "app").mkdir(exist_ok=True)
    for name in ("pytest.ini", "advice_cases.py"):
        shutil.copy(ADVICE / name, folder)
    for stack in stacks:
        shutil.copy(ADVICE / form / f"on_{stack}.py", folder / "app")
    return folder


def examples_in(stacks):
    return [
        (stack, name)
        for stack in stacks
        for name in re.findall(r"def (\w+)", (ADVICE / "broken" / f"on_{stack}.py").read_text())
        if name in EXAMPLES
    ]


def verdicts(found, stacks):
    """Return each example's verdict from the check that it is about."""
    return {
        (stack, name): site
        for stack, name in examples_in(stacks)
        for site in found[EXAMPLES[name][0]]
        if site.site.startswith(f"app/on_{stack}.py:{name}")
    }


@pytest.mark.parametrize(
    "stacks",
    [
        pytest.param(["sqlite3"], id="sqlite3"),
        pytest.param([stack for stack in STACKS if stack != "sqlite3"], id="others", marks=pytest.mark.long),
    ],
)
class TestEachStack:
    def test_is_given_its_own_fix(self, tmp_path, stacks):
        found = sites_of(install("broken", stacks, tmp_path), "app", checks=CHECKS)
        assert {example: site.fix or site.reason for example, site in verdicts(found, stacks).items()} == {
            (stack, name): EXAMPLES[name][1].text(stack, BEGUN_IN.get((stack, name), ""))
            for stack, name in examples_in(stacks)
        }

    def test_passes_once_the_fix_is_applied(self, tmp_path, stacks):
        found = sites_of(install("mended", stacks, tmp_path), "app", checks=CHECKS)
        assert not failing(found)
        statuses = {example: site.status for example, site in verdicts(found, stacks).items()}
        assert statuses == dict.fromkeys(examples_in(stacks), "covered")


@pytest.mark.long
def test_the_gate_of_the_broken_code_passes_the_mended_code(tmp_path, monkeypatch):
    monkeypatch.chdir(install("broken", STACKS, tmp_path))
    assert main(["init", "--source", "app", *(f"--only={check}" for check in CHECKS)]) == 0
    install("mended", STACKS, tmp_path)
    # A mended call brings sites to checks that could not try it, so the committed files are written anew.
    command = [sys.executable, "-B", "-m", "pytest", "--invariants"]
    gate = subprocess.run(command, capture_output=True, text=True)
    assert gate.returncode == 0, gate.stdout


def test_a_begin_inside_a_library_is_named_only_by_a_fix_that_changes_it():
    assert fixes.LOCK_FIRST.text("django", "django").startswith("The BEGIN is inside Django. Set")
    assert fixes.USE_WAL.text("django", "django") == fixes.USE_WAL.django


@pytest.mark.long
@pytest.mark.skipif(sys.version_info < (3, 12), reason="sqlite3 has `autocommit` from Python 3.12")
def test_the_fixes_for_aiosqlite_work_with_autocommit_off(tmp_path):
    file = install("mended", ["aiosqlite"], tmp_path) / "app" / "on_aiosqlite.py"
    wal, lock = (
        re.search(r"`(executescript.*)`", it.aiosqlite)[1] for it in (fixes.USE_WAL, fixes.LOCK_FIRST)
    )
    file.write_text(
        file.read_text()
        .replace("aiosqlite.connect(path", "aiosqlite.connect(path, autocommit=False")
        .replace('execute_fetchall("PRAGMA journal_mode = WAL")', wal)
        .replace('execute("BEGIN IMMEDIATE")', lock)
        .replace('        await db.execute("BEGIN")\n', "")
    )
    found = verdicts(sites_of(tmp_path, "app", checks=CHECKS), ["aiosqlite"])
    assert [site.status for site in found.values()] == ["covered"] * len(examples_in(["aiosqlite"]))
