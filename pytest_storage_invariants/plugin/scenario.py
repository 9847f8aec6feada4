"""The `storage_scenario` fixture: gives a marked test a scene, and the same verdicts as a built-in check."""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Iterator

import pytest

from ..adapter.run.conclusion import conclude, conclude_scene, for_users
from ..adapter.run.runner import Adapter, Unusable, surveyed
from ..adapter.run.scenario import Scenario
from ..adapter.scene.scene import Scene
from ..core.endings import Ending, Violation
from ..core.errors import BadInput
from ..core.history import History
from ..core.verdict import Verdict
from ..core.wording import first_line
from ..ledger.text.escaping import terminal_text
from .adapters import adapter_of
from .claims import claimed_subjects
from .notes import attach_verdict


@contextlib.contextmanager
def staged_for(item: pytest.Item) -> Iterator[Scenario]:
    try:
        adapter = _adapter(item)
    except BadInput as error:
        raise pytest.fail.Exception(terminal_text(str(error)), pytrace=False) from None
    with contextlib.ExitStack() as processes:
        judge = _Judge(adapter, processes)
        item.config.pluginmanager.register(judge)
        processes.callback(item.config.pluginmanager.unregister, judge)
        yield judge.scenario


def _adapter(item: pytest.Item) -> Adapter:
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
    return adapter_of(subject)


class _Judge:
    """Registered for the length of one test, as a fixture cannot see how its test ended."""

    def __init__(self, adapter: Adapter, processes: contextlib.ExitStack) -> None:
        self.scenario = Scenario(self._stage)
        self._adapter = adapter
        self._processes = processes

    def _stage(self) -> Scene:
        workload, survey = self._processes.enter_context(surveyed(self._adapter))
        return Scene(workload, survey, survey.targets[0], {})

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        try:
            yield
            if self.scenario._unreached:
                raise self.scenario._unreached
        except Ending as ending:
            verdict = self._attach(item, ending)
            text = terminal_text(f"{verdict.status}: {verdict.describe()}")
            raise pytest.fail.Exception(text, pytrace=False) from None
        except (Exception, pytest.fail.Exception) as error:
            verdict = self._attach(item, Violation(first_line(f"{type(error).__name__}: {error}")))
            item.add_report_section("call", "storage scenario", terminal_text(verdict.describe()))
            raise
        self._attach(item, "the scenario held")

    def _attach(self, item: pytest.Item, ending: Ending | str) -> Verdict:
        if isinstance(ending, Unusable):
            verdict = ending.verdict
        elif scene := self.scenario._scene:
            verdict = for_users(
                conclude_scene(scene, ending), scene.workload.family.scratch, self._adapter.root
            )
        else:
            verdict = conclude(ending, History(), ())
        attach_verdict(item, verdict)
        return verdict
