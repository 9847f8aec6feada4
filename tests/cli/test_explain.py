from pathlib import Path

import pytest

from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS, CHECKS, SOURCE_CHECKS

PAGE = Path(__file__).parents[2] / "docs/checks.md"


def test_the_list_has_every_check_and_starts_with_those_for_a_source(project):
    run = project.command("explain")
    listed = [line.split()[0] for line in run.text.splitlines() if line.endswith(")")]
    assert (run.status, sorted(listed)) == (0, sorted(CHECKS))
    assert set(listed[: len(SOURCE_CHECKS)]) == set(SOURCE_CHECKS)
    assert "adapter" not in run.text.partition("These checks need an adapter")[0]


@pytest.mark.parametrize("check", SOURCE_CHECKS)
def test_a_check_for_a_source_is_described_as_in_the_manual(project, check):
    text = project.command("explain", check).text
    assert text.startswith(f"## `{check}`\n")
    assert text in PAGE.read_text(encoding="utf-8")
    assert "adapter" not in text.lower()


@pytest.mark.parametrize("check", ADAPTER_CHECKS.values(), ids=ADAPTER_CHECKS)
def test_a_check_for_an_adapter_is_described_in_full(project, check):
    text = "".join(project.command("explain", check.id, "--adapter").text.split())
    settings = [setting.name for setting in check.settings]
    for fact in (check.claim, check.scenario, check.limits, check.fix, *check.needs, *settings):
        assert fact
        assert "".join(fact.split()) in text


@pytest.mark.parametrize(
    ("subjects", "sides"),
    [
        ("{a: {source: a.py}}", (True, False)),
        ("{a: {adapter: 'a.py:A'}}", (False, True)),
        ("{a: {source: a.py}, b: {adapter: 'a.py:A'}}", (True, True)),
        ("{a: [", (True, False)),
    ],
    ids=["source", "adapter", "both", "broken"],
)
def test_the_registry_decides_which_side_is_described(project, subjects, sides):
    project.write("a.py", "")
    project.write(
        "invariants.yaml", f"version: 2\nsubjects: {subjects}\ninvariants: {{write.is_atomic: {{}}}}"
    )
    run = project.command("explain", "write.is_atomic")
    assert (run.status, "What is printed" in run.text, "with an adapter" in run.text) == (0, *sides)


def test_a_check_that_fits_only_one_form_says_so(project):
    assert project.command("explain", "handles.released").text.startswith(
        "handles.released needs an adapter."
    )
    assert "not with an adapter" in project.command("explain", "write.is_committed", "--adapter").text


def test_unknown_id_gets_the_nearest_spelling(project):
    run = project.command("explain", "handles.release")
    assert run.status == 2
    assert "Did you mean 'handles.released'?" in run.text
