"""With its bug put back, each example turns the gate red. The repository's registry covers the fixed ones."""

import pytest

from .incidents import INCIDENTS


@pytest.mark.parametrize("incident", INCIDENTS.values(), ids=["janitor", "watched-fetch", "duckdb-window"])
def test_bug_is_caught_with_the_engines_evidence(project, tmp_path, incident):
    target = incident.relived(tmp_path)
    subjects = f"subjects:\n  app: {{adapter: '{target.root / target.name}'}}"
    project.write("invariants.yaml", f"version: 1\n{subjects}\ninvariants:\n  {incident.check}:\n")
    run = project.pytest("--invariants")
    assert run.status == 1
    assert project.status(incident.check, "app") == "failing"
    assert incident.evidence in run.text
    assert "Usual fix:" in run.text
    assert f"To repeat it: pytest --invariants 'invariants.yaml::{incident.check}[app]'" in run.text
