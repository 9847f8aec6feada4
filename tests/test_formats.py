"""Files that a release wrote keep opening, whole. Never edit formats/: add a folder for a new version."""

import shutil
from pathlib import Path

import pytest

VERSIONS = sorted(Path(__file__).with_name("formats").glob("[0-9]*"))


@pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)
def test_stored_registry_status_and_shard_open(project, stored):
    shutil.copytree(stored, project.path, dirs_exist_ok=True)
    assert project.command("page").status == 0
    assert project.command("report", "shard.xml", "--check", "--report", "run.json").status == 0

    states = {(cell["invariant"], cell["subject"]): cell["state"] for cell in project.report()["cells"]}
    assert states == {
        ("checkpoint.never_silently_noops", "notes"): "gap",
        ("writer.waits_for_writer", "notes"): "holds",
        ("flush.keeps_batch", "notes"): "holds",
        ("flush.keeps_batch", "relay"): "exempt",
        ("write.is_quick", "notes"): "holds",
    }
    (check,) = project.reported("checkpoint.never_silently_noops", "notes")["tests"]
    assert check["verdicts"][0]["history"][-1]["outcome"] == "violated"
    assert project.reported("write.is_quick", "notes", "bench")["tests"][0]["stats"]["q3"] > 0
