"""Tries the targets that one test reaches, and repeats each failure to be sure of it."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..core.endings import ChildDied
from ..core.steps import Phase
from ..core.verdict import SiteVerdict
from ..runners.pytest.child.results import names_the_fault
from ..runners.pytest.messages import Test
from ..runners.pytest.runner import Worker
from ..system.confinement.refusals import Refusal, likeliest
from .checks import IN_MEMORY, SITE_CHECKS
from .old.judge_steps import CHANGES_NO_ROW, Judgement
from .sites import Sites
from .source_index import Outline
from .targets import Target, Way
from .trials import Outcome, Trials
from .twins import FOLLOWS_NO_CHANGE

_REPEATS_WITH_THREADS = 5

Found = list[tuple[str, SiteVerdict]]
"""Each verdict with its check."""


class _Task(NamedTuple):
    target: Target
    way: Way
    check_id: str


class Jobs:
    """Every worker's thread uses the same one."""

    def __init__(self, outline: Outline, root: Path) -> None:
        self._outline, self._root, self._sites = outline, root, Sites(outline)
        self.puts_off = True
        self.put_off: list[tuple[tuple[object, ...], _Task]] = []
        """Twins that one entry point can try for all that share them, each with what they share."""
        self._confirmed: set[tuple[str, str]] = set()

    def run(
        self, worker: Worker, targets: Sequence[Target], check_ids: Mapping[Target, Sequence[str]]
    ) -> dict[Target, Found]:
        """The targets have the same first test. A check that it does not suit goes on to the next test."""
        found: dict[tuple[Target, str], list[SiteVerdict]] = {}
        for turn in range(max(len(target.ways) for target in targets)):
            by_test: dict[tuple[Test, Phase], list[_Task]] = {}
            for target, check_id in ((each, id) for each in targets for id in check_ids[each]):
                way = next(iter(target.ways[turn:]), None)
                if (
                    way
                    and SITE_CHECKS[check_id].fits(way.spot)
                    and _may_show_more(way, found.get((target, check_id)))
                ):
                    by_test.setdefault((way.test, way.spot.phase), []).append(_Task(target, way, check_id))
            for tasks in by_test.values():
                for (target, _, check_id), verdicts in self._with_one_test(worker, tasks):
                    earlier = found.get((target, check_id))
                    if earlier is None or _worth(verdicts) > _worth(earlier):
                        found[target, check_id] = verdicts
        return {
            target: [
                (check_id, each)
                for check_id in check_ids[target]
                for each in found.get((target, check_id), ())
            ]
            for target in targets
        }

    def _with_one_test(self, worker: Worker, tasks: list[_Task]) -> Iterator[tuple[_Task, list[SiteVerdict]]]:
        test, phase, obstacle = tasks[0].way.test, tasks[0].way.spot.phase, not tasks[0].way.has_passed
        trials = whole = Trials(
            functools.partial(worker.run_whole, test), phase, self._outline.place, self.puts_off
        )
        if not obstacle and phase == "call" and worker.host(test):
            hosted = Trials(
                functools.partial(worker.run_hosted, test), phase, self._outline.place, self.puts_off
            )
            trials = hosted if hosted.control.test_passed else whole
        outcomes: list[tuple[_Task, list[Outcome]]] = []
        for task in tasks:
            usual = "no test that reaches it passes" if obstacle else trials.usual(task.way.spot)
            if isinstance(usual, str):
                refused = likeliest(task.way.refusals if obstacle else trials.control.refusals)
                reason = refused.way_out(self._root) if refused else usual
                yield task, [self._sites.of_spot(task.target, task.way, Judgement("untried", reason))]
            else:
                try:
                    outcomes.append((task, list(trials.outcomes(SITE_CHECKS[task.check_id], usual))))
                except ChildDied:
                    raise
                except Exception as error:
                    reason = f"the check raised {type(error).__name__}: {error}"
                    yield task, [self._sites.of_spot(task.target, task.way, Judgement("untried", reason))]
        # A whole run ends the host, so the repeats that need one come last.
        for task, some in sorted(outcomes, key=lambda pair: SITE_CHECKS[pair[0].check_id].needs_teardown):
            repeats = whole if SITE_CHECKS[task.check_id].needs_teardown else trials
            self.put_off += [(outcome.put_off, task) for outcome in some if outcome.put_off]
            yield task, [self._certain(task, outcome, repeats) for outcome in some if not outcome.put_off]

    def chosen_twins(self) -> dict[Target, list[str]]:
        """Of those that were put off, the cheapest of each likeness, with its checks. No more are put off."""
        self.puts_off, chosen = False, dict[object, _Task]()
        for likeness, task in sorted(self.put_off, key=lambda pair: pair[1].way):
            chosen.setdefault((likeness, task.check_id), task)
        found: dict[Target, list[str]] = {}
        for task in chosen.values():
            found.setdefault(task.target, []).append(task.check_id)
        return found

    def _certain(self, task: _Task, outcome: Outcome, trials: Trials) -> SiteVerdict:
        """A verdict that cannot be repeated is not a failure."""
        target, way, check_id = task
        verdict = self._sites.of_outcome(target, way, outcome)
        if refused := _decisive_refusal(outcome):
            return self._sites.of_spot(target, way, Judgement("untried", refused.way_out(self._root)))
        if verdict.status != "failing" or outcome.again is None:
            return verdict
        if (finding := (check_id, verdict.cause or verdict.site)) in self._confirmed and not way.has_threads:
            return verdict
        for _ in range(_REPEATS_WITH_THREADS if way.has_threads else 1):
            again = outcome.again(trials)
            if (
                again.judgement.status == "covered"
                and SITE_CHECKS[check_id].needs_teardown
                and not way.has_threads
            ):
                third = outcome.again(trials)
                if third.judgement.status == "covered":
                    return self._sites.of_outcome(target, way, third)
            if again.judgement.status != "failing":
                reason = "a failure could not be repeated"
                return dataclasses.replace(
                    self._sites.of_spot(target, way, Judgement("untried", reason)), site=verdict.site
                )
        self._confirmed.add(finding)
        return verdict

    def untried(self, target: Target, way: Way, check_ids: Sequence[str], judgement: Judgement) -> Found:
        verdict = self._sites.of_spot(target, way, judgement)
        return [(check_id, verdict) for check_id in check_ids if SITE_CHECKS[check_id].fits(way.spot)]


def _decisive_refusal(outcome: Outcome) -> Refusal | None:
    """Return a refusal that only the disturbed run met, if the verdict may rest on it."""
    if not (trial := outcome.trial):
        return None
    usual, found = (
        [refusal for refusal in run.refusals if refusal.kind != "copy"]
        for run in (trial.controls[0], trial.run)
    )
    raises_another = trial.step.outcome == "raised" and not names_the_fault(trial.step.detail)
    if len(found) > len(usual) and (outcome.judgement.status == "failing" or raises_another):
        return likeliest([refusal for refusal in found if refusal not in usual])
    return None


def _worth(verdicts: list[SiteVerdict]) -> int:
    """0 if the test was of no use, 1 if another one may show more, and otherwise 2."""
    if verdicts and all(each.status == "untried" and not each.limit for each in verdicts):
        return 0
    return 1 if any(each.reason in (CHANGES_NO_ROW, FOLLOWS_NO_CHANGE, IN_MEMORY) for each in verdicts) else 2


def _may_show_more(way: Way, so_far: list[SiteVerdict] | None) -> bool:
    if so_far and so_far[0].reason == IN_MEMORY:
        return way.spot.is_on_file
    return so_far is None or _worth(so_far) < 2
