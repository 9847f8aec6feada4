"""`storage-invariants page`, and real merge conflicts."""

import pytest

from tests.plugin.project import PAGE, REGISTRY, STATUS


def test_a_new_cell_is_missing_and_the_others_keep_their_status(green):
    green.write("invariants.yaml", REGISTRY + "  sends: {claim: It sends.}")
    before = green.generated()
    assert green.command("page", "--check").status == 1
    assert green.generated() == before
    assert green.command("page").status == 0
    assert (green.status("sends"), green.status("keeps")) == ("missing", "covered")
    assert "It sends." in green.read(PAGE)
    assert green.command("page", "--check").status == 0


def test_it_is_no_way_around_accepting_a_weakening(green):
    before = green.generated()
    green.write("invariants.yaml", REGISTRY + "    enforced: false")
    assert green.command("page").status == 1
    assert green.generated() == before
    assert green.command("page", "--accept").status == 0
    assert "orders: {gate: advisory, unit: covered}" in green.read(STATUS)


def merge(project, ours, theirs, style="merge"):
    project.git("init", "--initial-branch=main")
    project.commit()
    project.git("switch", "--create", "other")
    theirs()
    project.commit()
    project.git("switch", "main")
    ours()
    project.commit()
    assert project.git("-c", f"merge.conflictStyle={style}", "merge", "other", check=False).returncode == 1
    assert "<<<<<<<" in project.read(STATUS)


def failing_run(project, invariant):
    project.replace(f"tests/test_{invariant}.py", "pass", "assert 0")
    project.pytest("--invariants")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_a_conflict_takes_the_worse_status_of_each_cell(green, style):
    merge(green, lambda: failing_run(green, "keeps"), lambda: failing_run(green, "orders"), style)
    assert green.command("page", "--check").status == 1
    assert green.command("page").status == 0
    assert (green.status("keeps"), green.status("orders")) == ("failing", "failing")
    assert "<<<<<<<" not in green.read(PAGE)
    assert green.command("page", "--check").status == 0


def test_a_conflict_takes_the_stricter_gate_so_a_weakening_is_accepted_anew(green):
    def relax():
        green.write("invariants.yaml", REGISTRY + "    enforced: false")
        green.command("page", "--accept")

    merge(green, relax, lambda: failing_run(green, "orders"))
    run = green.command("page")
    assert run.status == 1
    assert "orders[store] was enforced and is now advisory" in run.text
    assert green.command("page", "--accept").status == 0
    assert "orders: {gate: advisory, unit: failing}" in green.read(STATUS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 4", "version: 5", ":1: version '5' is not known"),
        ("unit: covered", "unit: coverd", ":4: unknown status 'coverd'"),
        ("gate: enforced, ", "", ":4: keeps has no gate"),
        ("    keeps", "<<<<<<< HEAD\n    keeps", ":7: the file ends inside a conflict"),
        ("    keeps", "=======\n    keeps", ":4: this conflict marker is out of place"),
    ],
)
def test_a_damaged_status_file_is_never_taken_for_an_empty_one(green, old, new, message):
    green.replace(STATUS, old, new)
    before = green.generated()
    run = green.command("page")
    assert run.status == 2
    assert STATUS + message in run.text
    assert green.generated() == before
