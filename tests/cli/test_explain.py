import pytest

from pytest_storage_invariants.checks.catalog import CHECKS, SOURCE_CHECKS


def test_catalog_lists_every_check(project):
    run = project.command("explain")
    assert run.status == 0
    assert [line.split()[0] for line in run.text.splitlines() if line.endswith(")")] == list(CHECKS)


@pytest.mark.parametrize("check", CHECKS.values(), ids=CHECKS)
def test_one_check_is_described_in_full(project, check):
    text = "".join(project.command("explain", check.id).text.split())
    for fact in (check.claim, check.scenario, check.fix, *check.needs, *(s.name for s in check.settings)):
        assert "".join(fact.split()) in text


def test_it_says_which_checks_fit_a_source(project):
    lines = project.command("explain").text.splitlines()
    assert {line.split()[0] for line in lines if "fits a source" in line} == set(SOURCE_CHECKS)


def test_unknown_id_gets_the_nearest_spelling(project):
    run = project.command("explain", "handles.release")
    assert run.status == 2
    assert "Did you mean 'handles.released'?" in run.text
