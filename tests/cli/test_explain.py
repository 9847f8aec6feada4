import pytest

from pytest_storage_invariants.harness.catalog import CATALOG


def test_catalog_lists_every_check(project):
    run = project.command("explain")
    assert run.status == 0
    assert [line.split()[0] for line in run.text.splitlines() if line.endswith(")")] == list(CATALOG)


@pytest.mark.parametrize("check", CATALOG.values(), ids=CATALOG)
def test_one_check_is_described_in_full(project, check):
    text = "".join(project.command("explain", check.id).text.split())
    for fact in (check.claim, check.scenario, check.fix, *check.needs, *(s.name for s in check.settings)):
        assert "".join(fact.split()) in text


def test_unknown_id_gets_the_nearest_spelling(project):
    run = project.command("explain", "handles.release")
    assert run.status == 2
    assert "Did you mean 'handles.released'?" in run.text
