"""`storage-invariants diff`, in real git repositories."""

import os
import subprocess

import pytest

from pytest_storage_invariants.ledger.registry.model import UPGRADE_CHECK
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
        ("requires: [unit, live]", "requires_any: [unit, live]", "Weakened", "unit or live will do"),
        ("{with: {cycles: 5000}}", "{claim: Ours., applies_to: store}", "Weakened", "check no longer runs"),
        ("It is fast.", "It is fast., tracked: too slow", "Weakened", "| too slow | It is fast. |"),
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
    run = branch.command("diff", "main", "--file", registry)
    assert run.status == 0
    assert "The merge base has no our service/invariants.yaml, here or under another name." in run.text
    assert "is new and enforced" in run.text
    branch.commit()
    branch.replace(registry, "50ms", "1s")
    assert branch.command("diff", "HEAD", "--file", registry).status == 1


def shell(project, script):
    subprocess.run(["bash", "-ec", script], cwd=project.path, check=True)


INTO_SERVICE = "mkdir service; mv invariants.yaml docs service"
INCLUDING = "printf 'version: 1\\ninclude: \"**/rules.yaml\"' > invariants.yaml"
SUBMODULE = "cd docs; git init; git add .; git -c user.name=T -c user.email=t@example.org commit -m Docs"
TWINS = "mkdir -p old/a; mv service old/b; sed /fast/d old/b/invariants.yaml > old/a/invariants.yaml"
# What was done before the merge base, what is done since, and where the registry and the cells then are.
LAYOUTS = {
    "moved": ("", INTO_SERVICE, "service/invariants.yaml", ""),
    "moved, with a link left behind": (
        INTO_SERVICE,
        "mv service new; ln -s new service",
        "new/invariants.yaml",
        "",
    ),
    "moved beside a twin": (
        f"{INTO_SERVICE}; {TWINS}",
        "mv old new",
        "new/b/invariants.yaml",
        "",
    ),
    "renamed": ("", "mv invariants.yaml invariants.yml", "invariants.yml", ""),
    "hidden by a new file": (
        "mv invariants.yaml invariants.yml",
        "cp invariants.yml invariants.yaml",
        "invariants.yaml",
        "",
    ),
    "linked docs": ("mv docs site; ln -s site docs", "", "invariants.yaml", ""),
    "newly linked docs": ("", "mv docs site; ln -s site docs", "invariants.yaml", ""),
    "untracked link to docs": ("mv docs site", "ln -s site docs", "invariants.yaml", ""),
    "docs in a submodule": (SUBMODULE, "", "invariants.yaml", ""),
    "linked registry": (
        "mkdir a; mv invariants.yaml a/r; ln -s a/r invariants.yaml",
        "",
        "invariants.yaml",
        "",
    ),
    "included": (
        f"mkdir a; mv invariants.yaml a/rules.yaml; {INCLUDING}",
        "",
        "invariants.yaml",
        "a/rules.yaml",
    ),
    "newly included": (
        f"{INTO_SERVICE}; mv service/invariants.yaml service/rules.yaml",
        f"{INCLUDING}; mv service/docs .",
        "invariants.yaml",
        "service/rules.yaml",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_layout_hides_a_loss_or_invents_one(branch, layout):
    before, since, registry, declaring = LAYOUTS[layout]
    shell(branch, before)
    branch.git("add", "--all")
    branch.git("commit", "--allow-empty", "--message=Base")
    shell(branch, since)
    unchanged = branch.command("diff", "HEAD", "--file", registry)
    assert (unchanged.status, "No cell changed." in unchanged.text) == (0, True), unchanged.text

    status = (branch.path / registry).parent / STATUS
    branch.replace(status, "fast: {gate: enforced, unit: covered", "fast: {gate: enforced, unit: skipped")
    branch.replace(declaring or registry, "cycles: 5000", "cycles: 50")
    run = branch.command("diff", "HEAD", "--file", registry)
    assert run.status == 1
    assert "| `fast` | `store` | was covered at unit and is now skipped | It is fast. |" in section(
        run, "Lost"
    )
    assert "5000 → 50" in section(run, "Weakened")


def test_a_registry_outside_the_checkout_is_compared_by_its_status_file(branch, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    shell(branch, f"mv invariants.yaml '{outside}'; ln -s '{outside}/invariants.yaml' .")
    branch.commit()
    branch.replace("invariants.yaml", "It is fast.", "It is fast., enforced: false")
    run = branch.command("diff", "HEAD")
    assert (run.status, "lies outside this checkout" in run.text) == (1, True)
    shell(branch, f"mv docs '{outside}'; ln -s '{outside}/docs' .")
    branch.commit()
    run = branch.command("diff", "HEAD")
    assert (run.status, "status.yaml lies outside the git checkout" in run.text) == (2, True)


def test_proof_that_moves_to_another_level_that_will_do_is_no_loss(branch):
    branch.replace("invariants.yaml", "requires:", "requires_any:")
    branch.command("page", "--accept")
    branch.commit()
    branch.replace(STATUS, "live], unit: covered, live: missing", "live], unit: missing, live: covered")
    assert branch.command("diff", "HEAD").status == 0
    branch.replace(STATUS, "live: covered", "live: skipped")
    assert branch.command("diff", "HEAD").status == 1


@pytest.mark.parametrize("name", ["absent.json", "invariants.yaml"])
def test_causes_come_only_from_a_run_report(branch, name):
    run = branch.command("diff", "main", "--causes", name)
    assert (run.status, run.text.startswith(f"error: {name}: ")) == (2, True)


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


@pytest.mark.parametrize(
    ("paths", "file", "text", "status", "said"),
    [
        ("[./old/, two.db]", "old/2.sql", "new", 0, "No cell changed"),
        ("[old, two.db, more]", "more/1.sql", "new", 0, "now opens more"),
        ("old", "old/2.sql", "new", 1, "no longer opens two.db"),
        ("[old, two.db]", "old/1.sql", "edited", 1, "changes or deletes old/1.sql"),
        ("[old, two.db]", "two.db", None, 1, "changes or deletes two.db"),
    ],
)
def test_dropping_or_changing_an_earlier_store_is_a_weakening(project, paths, file, text, status, said):
    registry = "version: 2\nsubjects: {shop: {source: shop, upgrades_from: [old, two.db]}}\n"
    project.write("invariants.yaml", f"{registry}invariants: {{{UPGRADE_CHECK}: }}\n")
    project.write("old/1.sql", "one")
    project.write("two.db", "\0two")
    project.git("init", "--initial-branch=main")
    project.commit()
    project.replace("invariants.yaml", "[old, two.db]", paths)
    project.write(file, text) if text else project.remove(file)
    project.commit()
    os.utime(project.path / "old/1.sql", (1, 1))  # Git would note the new time in the index.
    index = (project.path / ".git/index").read_bytes()
    run = project.command("diff", "HEAD~")
    assert (run.status, said in run.text) == (status, True), run.text
    assert (project.path / ".git/index").read_bytes() == index


@pytest.mark.parametrize(
    ("layout", "store"),
    [
        (SUBMODULE, "docs/old/1.sql"),
        ("mv docs/old/1.sql .; ln -s ../../1.sql docs/old; ln -s . docs/old/loop", "1.sql"),
    ],
    ids=["in a submodule", "behind a link"],
)
def test_no_layout_hides_a_changed_store(project, layout, store):
    registry = "version: 2\nsubjects: {shop: {source: shop, upgrades_from: docs/old}}\n"
    project.write("invariants.yaml", f"{registry}invariants: {{{UPGRADE_CHECK}: }}\n")
    project.write("docs/old/1.sql", "one")
    shell(project, layout)
    project.git("init", "--initial-branch=main")
    project.commit()
    assert project.command("diff", "HEAD").status == 0
    project.write(store, "edited")
    run = project.command("diff", "HEAD")
    assert (run.status, f"changes or deletes {store}" in run.text) == (1, True), run.text
    project.remove("docs/old/1.sql")
    assert "changes or deletes docs/old/1.sql" in project.command("diff", "HEAD").text
