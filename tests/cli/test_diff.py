"""`storage-invariants diff`, in real git repositories."""

import pytest

from tests.plugin.project import STATUS

REGISTRY = """\
version: 1
levels: [unit, live]
subjects:
  store: {adapter: "adapters.py:Store"}
  sink: {kind: sink}
invariants:
  memory.flat_under_soak: {with: {cycles: 5000}}
  fast: {claim: It is fast., applies_to: store, budget: {at_most: 50ms}}
  keeps: {claim: It keeps., applies_to: sink, requires: [unit, live], proven_by: {sink: ["*a", "*b"]}}
  later: {claim: One day., applies_to: sink, tracked: {sink: soon}}
  never: {claim: Not here., applies_to: sink, exempt: {sink: {reason: None kept., until: 2099-01-01}}}
"""


@pytest.fixture
def branch(project):
    project.write("invariants.yaml", REGISTRY)
    project.command("page")
    project.replace(STATUS, "unit: missing", "unit: covered")
    project.git("init", "--initial-branch=main")
    project.commit()
    project.git("switch", "--create", "feature")
    return project


def section(run, title):
    return run.text.partition(f"### {title}\n")[2].partition("###")[0]


def test_no_change(branch):
    run = branch.command("diff", "main")
    assert run.status == 0
    assert "No cell changed." in run.text


@pytest.mark.parametrize(
    ("old", "new", "title", "text"),
    [
        ("  memory.flat_under_soak: {with: {cycles: 5000}}\n", "", "Weakened", "is no longer declared"),
        ("It is fast.", "It is fast., enforced: false", "Weakened", "was enforced and is now advisory"),
        ("requires: [unit, live]", "requires: [unit]", "Weakened", "no longer requires live"),
        ("cycles: 5000", "cycles: 50", "Weakened", "setting cycles: 5000 → 50"),
        ("{with: {cycles: 5000}}", "{}", "Weakened", "setting cycles: 5000 → default"),
        ("50ms", "1s", "Weakened", "budget: median at most 50ms → median at most 1s"),
        ("50ms", "40ms, stat: min", "Weakened", "min at most 40ms"),
        (", budget: {at_most: 50ms}", "", "Weakened", "→ none"),
        (', "*b"', "", "Weakened", r"is no longer proven by \*b"),
        ("kind: sink", "kind: sink, external: true", "Weakened", "is now external"),
        ("2099-01-01", "2099-06-01", "Weakened", "2099-01-01 → 2099-06-01"),
        (", tracked: {sink: soon}", "", "Gained", "was tracked and is now enforced"),
        ("50ms", "40ms", "Changed", "median at most 40ms"),
        ('"*b"', '"*b", "*c"', "Changed", r"is now proven by \*c"),
        ("It keeps.", "It keeps most.", "Changed", "claim: It keeps. → It keeps most."),
        (":Store", ":Other", "Changed", "adapter: adapters.py:Store → adapters.py:Other"),
        (
            "invariants:",
            "invariants:\n  new: {claim: New.}",
            "Changed",
            "is new and enforced: missing at unit",
        ),
    ],
)
def test_a_change_to_the_registry(branch, old, new, title, text):
    branch.replace("invariants.yaml", old, new)
    branch.command("page", "--accept")
    branch.commit()
    run = branch.command("diff", "main")
    assert text in section(run, title)
    assert run.status == (1 if title == "Weakened" else 0)
    assert branch.command("diff", "main", "--accept").status == 0


@pytest.mark.parametrize(
    ("line", "new", "title"),
    [
        ("fast: {gate: enforced, unit: covered, live: missing}", ("covered", "skipped"), "Lost"),
        ("fast: {gate: enforced, unit: covered, live: missing}", ("missing", "flaky"), "Lost"),
        ("fast: {gate: enforced, unit: covered, live: missing}", ("missing", "covered"), "Gained"),
        ("later: {gate: tracked, unit: covered", ("covered", "failing"), "Changed"),
    ],
)
def test_a_change_of_status(branch, line, new, title):
    branch.replace(STATUS, line, line.replace(*new))
    run = branch.command("diff", "main")
    assert f"is now {new[1]}" in section(run, title)
    assert run.status == (1 if title == "Lost" else 0)


def test_deleting_the_status_file_or_moving_things_hides_nothing(branch):
    branch.remove(STATUS)
    branch.remove("invariants.yaml")
    branch.write("rules.yaml", REGISTRY.replace("  fast:", "  # fast:"))
    run = branch.command("diff", "main", "--file", "rules.yaml")
    assert run.status == 1
    assert "`fast`" in section(run, "Weakened")


def test_what_the_base_branch_gained_meanwhile_is_not_a_loss(branch):
    branch.git("switch", "main")
    branch.write("invariants.yaml", REGISTRY + "  new: {claim: New.}")
    branch.command("page")
    branch.commit()
    branch.git("switch", "feature")
    assert branch.command("diff", "main").status == 0


def test_a_registry_in_a_subfolder_from_its_first_commit_on(branch):
    registry = str(branch.write("our service/invariants.yaml", REGISTRY + "output: ../shown"))
    assert "is new and enforced" in branch.command("diff", "main", "--file", registry).text
    branch.commit()
    branch.replace(registry, "50ms", "1s")
    assert branch.command("diff", "HEAD", "--file", registry).status == 1


def test_bad_refs(branch):
    branch.git("switch", "--orphan", "unrelated")
    branch.write("invariants.yaml", REGISTRY)
    branch.commit()
    for ref, message in [
        ("mian", "cannot resolve 'mian'"),
        ("--all", "cannot resolve"),
        ("main", "no merge base"),
    ]:
        run = branch.command("diff", "--", ref)
        assert run.status == 2
        assert message in run.text


def test_outside_a_checkout(project, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.path.parent))
    project.write("invariants.yaml", REGISTRY)
    run = project.command("diff", "main")
    assert run.status == 2
    assert "invariants.yaml is not in a git checkout" in run.text
