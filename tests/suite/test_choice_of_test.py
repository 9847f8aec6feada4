"""The test that stands for a statement is the same on a busy machine."""

import pytest

from pytest_storage_invariants.core import recording
from pytest_storage_invariants.core.point import Point
from pytest_storage_invariants.engine.choose import Survey
from pytest_storage_invariants.engine.source_index import SourceIndex
from pytest_storage_invariants.runners.source_files import SourceFiles

from .files import project


@pytest.mark.parametrize(("times", "chosen"), [({"seconds": 9.0}, "small"), ({"slept": 3.0}, "large")])
def test_a_test_is_passed_over_for_sleeping_and_not_for_a_busy_machine(tmp_path, times, chosen):
    project(tmp_path, app="def save(db): db.execute('INSERT INTO t VALUES (1)')")
    survey = Survey(SourceIndex(SourceFiles([], str(tmp_path), [])))
    for name, fields in (("small", {"size": 1, **times}), ("large", {"size": 5})):
        statement = recording.Statement(Point(((str(tmp_path / "app.py"), 1),), "rows", "call"), "INSERT")
        survey.add(
            recording.Test(name, 0, "", ""), recording.Recording([statement], test_passed=True, **fields)
        )
    (candidate,) = survey.candidates
    assert candidate.sightings[0].test.id == chosen
