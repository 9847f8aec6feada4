"""The `storage_scenario` fixture: gives a marked test a scene, and the same verdicts as a built-in check."""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterator

import pytest

from ..errors import BadInput
from ..harness.findings import Finding, Violation, first_line
from ..harness.runner import Target, conclude, staged
from ..harness.scenario import Scenario
from ..ledger.render.escaping import terminal_text
from .claims import claimed_subjects
from .notes import attach_verdict
from .targets import target_of


@contextlib.contextmanager
def staged_for(item: pytest.Item) -> Iterator[Scenario]:
    try:
        target = _target(item)
    except BadInput as error:
        raise pytest.fail.Exception(terminal_text(str(error)), pytrace=False) from None
    with staged(target) as scene:
        judge = _Judge(Scenario(scene))
        item.config.pluginmanager.register(judge)
        try:
            yield judge.scenario
        finally:
            item.config.pluginmanager.unregister(judge)


def _target(item: pytest.Item) -> Target:
    subjects = claimed_subjects(item)
    if len(subjects) != 1:
        raise BadInput(
            f"{item.nodeid}: storage_scenario needs @pytest.mark.invariant to name exactly one subject. "
            "For several, parametrize the test and mark each pytest.param."
        )
    (subject,) = subjects
    if not subject.adapter:
        raise BadInput(
            f"{subject.file.label}:{subject.line}: give {subject.name} an adapter for storage_scenario."
        )
    return target_of(subject)


class _Judge:
    """Registered for the length of one test, as a fixture cannot see how its test ended."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        scene = self.scenario._scene
        try:
            yield
            if self.scenario._unreached:
                raise self.scenario._unreached
        except Finding as finding:
            verdict = conclude(scene, finding)
            attach_verdict(item, verdict)
            text = terminal_text(f"{verdict.status}: {verdict.describe()}")
            raise pytest.fail.Exception(text, pytrace=False) from None
        except (Exception, pytest.fail.Exception) as error:
            verdict = conclude(scene, Violation(first_line(f"{type(error).__name__}: {error}")))
            attach_verdict(item, verdict)
            item.add_report_section("call", "storage scenario", terminal_text(verdict.describe()))
            raise
        attach_verdict(item, conclude(scene, "the scenario held"))
