"""The runs of one test: a control, each fault that a chosen check needs, and repeats of what failed."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..core.blame import Places, without_helpers
from ..core.faults import Fault, PlantedCommit, Writer
from ..core.steps import Address, Phase, Plan, Run, Statement
from ..runners.pytest.messages import Spot
from .checks import AsTwins, Ground, SiteCheck
from .old.judge_steps import NO_LOG, Judgement, Trial, by_design
from .twins import Story, Twins, Window


class Outcome(NamedTuple):
    judgement: Judgement
    usual: Statement
    fault: Fault | None = None
    trial: Trial | None = None
    story: Story | None = None
    again: Callable[[Trials], Outcome] | None = None
    """Makes the same trial anew, with these or other `Trials` of the same test."""
    put_off: tuple[object, ...] = ()
    """If there was no trial yet: what it has in common with those of other entry points."""


class Trials:
    """Checks that put the same fault at the same statement share one run."""

    def __init__(self, run: Callable[[Plan], Run], phase: Phase, place: Places, puts_off: bool) -> None:
        """`puts_off` leaves untried the twins of a call that other entry points may share."""
        self._puts_off = puts_off
        self._control: Run | None = None
        self._run, self._phase, self._place = run, phase, place
        self._disturbed: dict[tuple[Address, Fault], Run] = {}
        self._twins: dict[tuple[str, str], Twins] = {}

    @property
    def control(self) -> Run:
        """Before Python 3.12, `cached_property` would make every worker wait for one lock."""
        self._control = self._control or self._run(Plan(phase=self._phase))
        return self._control

    def usual(self, spot: Spot) -> Statement | str:
        """The control's statement at a spot, or why it has none that can be tried."""
        control = self.control
        if control.obstacle:
            return f"the test cannot be repeated: {control.obstacle}"
        if not control.test_passed:
            return "run alone with no fault, the test fails"
        found = [each for each in control.statements if each.address[:3] == spot[:3]]
        clean = [each for each in found if control.steps[each.step].outcome == "returned" and not each.error]
        if clean:
            idle = Counter(each.step for each in control.statements if not each.changed_rows)
            return min(
                clean,
                key=lambda it: (
                    not it.changed_rows,
                    idle[it.step],
                    not control.steps[it.step].keeps_connection,
                ),
            )
        if not found:
            return "run alone, the test does not reach it"
        return (
            f"with no fault, the call {'raises' if control.steps[found[0].step].outcome else 'does not end'}"
        )

    def outcomes(self, check: SiteCheck, usual: Statement) -> Iterator[Outcome]:
        may_catch = any(self._place(line).catches for line in usual.address.chain)
        is_relayed = all(self._place(line).relays for line in usual.address.chain)
        for placer in check.placers:
            placing = placer(Ground(usual, self.control, may_catch, is_relayed))
            if isinstance(placing, Judgement):
                yield Outcome(placing, usual)
            elif isinstance(placing, AsTwins):
                key = (usual.step, usual.connection.file)
                if key not in self._twins:
                    self._twins[key] = Twins(self._run, self._phase, self.control, usual)
                yield self._as_twins(self._twins[key], usual, placing.is_race)
            elif placing and check.judge:
                if placing not in self._disturbed:
                    self._disturbed[placing] = self._run(Plan(dict([placing]), self._phase))
                yield self._judged(check.judge, usual, *placing, self._disturbed[placing])

    def _as_twins(self, twins: Twins, usual: Statement, is_race: bool) -> Outcome:
        def again(_trials: Trials) -> Outcome:
            twins.forget_trials()
            return outcome()

        def outcome() -> Outcome:
            judgement, story = twins.judge(windows, is_race)
            return Outcome(judgement, usual, story=story, again=again)

        if not (windows := twins.windows_of(usual, is_race)):
            return Outcome(twins.with_no_window(usual, is_race), usual)
        likeness = tuple(self._likeness(window, is_race) for window in windows)
        if self._puts_off and all(likeness):
            return Outcome(Judgement("covered", ""), usual, put_off=likeness)
        return outcome()

    def _likeness(self, window: Window, is_race: bool) -> tuple[object, ...]:
        """The same for every entry point that only calls the function in which a window lies.

        Empty if that function is the entry point.
        """
        earlier = window.earlier if is_race else window.committed[0]
        one, other = earlier.address.chain, window.later.address.chain
        shared = len(
            list(
                itertools.takewhile(
                    lambda pair: pair[0] == pair[1], zip(one[::-1], other[::-1], strict=False)
                )
            )
        )
        shared = min(shared, len(without_helpers(other, self._place)) - 1)
        handlers = tuple(line for line in other[len(other) - shared :] if self._place(line).catches)
        return (one[:-shared], other[:-shared], handlers) if shared else ()

    def _judged(
        self, judge: Callable[[Trial], Judgement], usual: Statement, address: Address, fault: Fault, run: Run
    ) -> Outcome:
        def again(trials: Trials) -> Outcome:
            same = trials.control.at(usual.address)
            if not (same and trials.control.test_passed):
                return Outcome(Judgement("untried", "run alone with no fault, the test fails"), usual)
            return trials._judged(
                judge, same, address, fault, trials._run(Plan({address: fault}, self._phase))
            )

        firing = run.firing
        if firing and firing.obstacle == NO_LOG:
            return Outcome(by_design(NO_LOG), usual)
        placed = run.at(address)
        if placed is None and firing and isinstance(fault, PlantedCommit) and not firing.obstacle:
            return Outcome(Judgement("covered", "the call left the file alone"), usual)
        if not (firing and placed and run.steps[placed.step].outcome) or firing.obstacle:
            obstacle = run.obstacle or (firing and firing.obstacle)
            return Outcome(
                Judgement("untried", obstacle or "the call was not reached, or did not end, a second time"),
                usual,
            )
        is_met = firing.refusal or firing.outlasted or firing.waited
        if isinstance(fault, Writer) and usual.connection.engine == "sqlite" and not is_met:
            return Outcome(Judgement("untried", "the statement needs no lock there"), usual)
        fell_off = bool(firing.left_at and not self._place(firing.left_at).returns)
        trial = Trial((self.control,), usual, run, firing, fell_off)
        judgement = judge(trial)
        # This control comes after the trial, so a clock differs between the two. It may also run another
        # thread's statement during the same step as the trial did.
        if judgement.may_be_noise or placed.step != usual.step:
            trial = Trial((self.control, self._run(Plan(phase=self._phase))), usual, run, firing, fell_off)
            judgement = judge(trial)
        return Outcome(judgement, usual, fault, trial, again=again)
