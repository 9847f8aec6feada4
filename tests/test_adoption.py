"""From first use to a reviewed branch, in a scratch git repository."""

import pytest

from tests.cli.notes import ADAPTER, SOURCE
from tests.plugin.project import PAGE

DROPPED = "writer.survives_readers"
GO_REPORT = """\
<testsuites><testsuite name="relay">
  <testcase classname="relay" name="TestKeepsBatch">
    <system-out>COVERS relay.keeps_batch@relay</system-out>
  </testcase>
</testsuite></testsuites>
"""


@pytest.mark.long
def test_adopt_shard_merge_and_drop_a_check(project):
    def run_in_two_shards(*flags):
        for name, selection in (("one", "writer"), ("two", "not writer")):
            assert project.pytest("--invariants-shard", f"--junitxml={name}.xml", "-k", selection).status == 0
        return project.command("report", "one.xml", "two.xml", "go.xml", *flags)

    project.git("init", "--initial-branch=main")
    project.write(".gitignore", "*.xml\n")
    project.write("notes.py", SOURCE)
    project.write("go.xml", GO_REPORT)
    assert project.command("init", "--adapter", ADAPTER).status == 0
    project.replace("invariants.yaml", "subjects:\n", "subjects:\n  relay: {external: true}\n")
    own = "  relay.keeps_batch: {claim: A failed flush keeps its batch., applies_to: relay}\n"
    project.replace("invariants.yaml", "invariants:\n", f"invariants:\n{own}")
    assert run_in_two_shards().status == 0
    assert project.status("relay.keeps_batch", "relay") == project.status(DROPPED, "notes") == "covered"
    project.commit()
    assert project.command("report", "one.xml", "two.xml", "go.xml", "--check").status == 0
    assert project.command("report", "two.xml", "go.xml", "--check").status == 1
    assert project.command("report", "one.xml", "two.xml", "--check").status == 1

    project.git("switch", "--create", "drop")
    project.replace("invariants.yaml", f"  {DROPPED}: {{}}\n", "")
    gate = run_in_two_shards("--check")
    assert gate.status == 1
    assert f"{DROPPED}[notes] was enforced" in gate.text
    assert project.command("page").status == 1
    assert DROPPED in project.read(PAGE)

    assert project.command("page", "--accept").status == 0
    assert DROPPED not in project.read(PAGE)
    project.commit()
    diff = project.command("diff", "main")
    assert diff.status == 1
    assert DROPPED in diff.text.partition("Weakened")[2]
    assert project.command("diff", "main", "--accept").status == 0
