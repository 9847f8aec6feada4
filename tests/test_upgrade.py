"""A whole project, as an earlier release left it, stays green. Never edit formats/project-*."""

import shutil
from pathlib import Path

import pytest

from tests.plugin.project import PAGE, STATUS

STORED = Path(__file__).with_name("formats") / "project-0.1"
OLD_SHARDS = ("report", "shards/checks.xml", "shards/tests.xml", "external=shards/relay.xml")
WARNING = "warning: the committed files date from an earlier release"


@pytest.fixture
def old(project):
    shutil.copytree(STORED, project.path, dirs_exist_ok=True)
    project.git("init", "--initial-branch=main")
    project.commit()
    return project


def gates(project):
    runs = [
        project.pytest("--invariants-check"),
        project.command(*OLD_SHARDS, "--check"),
        project.command("page", "--check"),
    ]
    assert [run.status for run in runs] == [0, 0, 0], runs
    diff = project.command("diff", "main")
    assert (diff.status, "No cell changed." in diff.text) == (0, True), diff.text
    return [WARNING in run.text for run in runs]


def test_every_gate_stays_green_before_and_after_the_files_are_refreshed(old):
    before = old.generated()
    assert gates(old) == [True, True, True]
    assert old.generated() == before
    assert old.pytest("--invariants").status == 0
    assert "optional operations: [write_many]" in old.read(STATUS)
    assert gates(old) == [False, False, False]


@pytest.mark.parametrize("refresh", [("page",), OLD_SHARDS], ids=["page", "old shards"])
def test_a_refresh_that_runs_no_check_stays_green_and_keeps_every_status(old, refresh):
    cells = old.read(STATUS).partition("subjects:")[2]
    assert old.command(*refresh).status == 0
    head, _, refreshed = old.read(STATUS).partition("subjects:")
    assert head == "version: 4\nexternal:\n  - relay\n"
    assert refreshed.replace(", optional operations: unknown", "") == cells
    assert gates(old) == [True, False, False]


@pytest.mark.parametrize(
    ("name", "text", "edited"),
    [
        (
            STATUS,
            "flush.keeps_batch: {gate: enforced, unit: covered",
            "flush.keeps_batch: {gate: enforced, unit: skipped",
        ),
        ("invariants.yaml", "invariants:", "invariants:\n  new: {claim: It is new., enforced: false}"),
        (PAGE, "", None),
    ],
)
def test_old_files_that_disagree_are_still_stale(old, name, text, edited):
    if edited is None:
        old.remove(name)
    else:
        old.replace(name, text, edited)
    run = old.command(*OLD_SHARDS, "--check")
    assert (run.status, "the committed files are stale" in run.text) == (1, True)


def test_enforcing_an_unproven_cell_of_old_files_fails_for_that_cell_alone(old):
    old.replace("invariants.yaml", "    enforced: false\n", "")
    run = old.command(*OLD_SHARDS, "--check")
    assert (run.status, "The gate fails" in run.text, "commit the result" in run.text) == (1, True, False)


def test_going_back_to_the_old_format_does_not_hide_an_operation(old):
    assert old.pytest("--invariants").status == 0
    old.commit()
    shutil.copy(STORED / STATUS, old.path / STATUS)
    assert old.command("diff", "HEAD").status == 1


def test_a_source_of_release_0_2_opens_and_is_green_after_the_changelogs_step(project):
    shutil.copytree(STORED.with_name("project-0.2"), project.path, dirs_exist_ok=True)
    project.git("init", "--initial-branch=main")
    project.commit()
    for run in (project.command("report", "shard.xml", "--check"), project.command("page", "--check")):
        assert (run.status, WARNING in run.text) == (0, True), run.text
    run = project.pytest("--invariants-check")
    assert (run.status, "shop/cache.py:put" in run.text) == (1, True), run.text
    project.replace("invariants.yaml", "shop/db.py:execute", "shop/cache.py:put")
    assert project.pytest("--invariants-accept").status == 0
    assert '"shop/cache.py:clear":\n      - {status: covered' in project.read(STATUS)


def test_a_source_with_sites_parts_and_a_kept_store_stays_green(project):
    """The folder has a registry of version 2, a status file of version 3 and a kept store of format 1."""
    shutil.copytree(STORED.with_name("project-status-3"), project.path, dirs_exist_ok=True)
    project.git("init", "--initial-branch=main")
    project.commit()
    run = project.command("report", "part-1.xml", "part-2.xml", "--check", "--report", "run.json")
    assert run.status == 0, run.text
    (verdict,) = project.reported("write.errors_surface", "shop")["tests"][0]["verdicts"]
    assert [(site["site"], site["status"]) for site in verdict["sites"]] == [
        ("shop/cache.py:put", "failing"),
        ("shop/cache.py:rename", "covered"),
    ]
    assert verdict["tried"]["faults"]
    for flag in ("--invariants-check", "--invariants"):
        run = project.pytest(flag)
        assert run.status == 0, run.text
    assert project.status("upgrade.opens_earlier_stores", "shop") == "covered"
    assert project.command("diff", "main").status == 0
