"""The `run` that a check is given. It runs one test under plans, and remembers each recording."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Hashable

from .plan import Action, Plan
from .point import Phase
from .recording import Recording


class Postponed(Exception):
    """Several entry points lead to the same code. The engine goes on with the fastest test for each `key`."""

    def __init__(self, key: Hashable) -> None:
        self.key = key


class Run:
    def __init__(
        self, perform: Callable[[Plan], Recording], phase: Phase = "call", whole: bool = False
    ) -> None:
        self.may_postpone = False
        self.trials: list[Plan] = []
        """The plans that were asked for, other than references."""
        self._perform, self._phase, self._whole = perform, phase, whole
        self._recordings: dict[Plan, Recording] = {}

    def __call__(self, *actions: Action) -> Recording:
        """Make a trial. The engine makes it again before it believes a failure."""
        self.trials.append(plan := Plan(actions, self._phase))
        return self._recording(plan)

    def reference(self, *actions: Action, turn: Hashable = None) -> Recording:
        """Make a run that shows what is right. Each `turn` is another run of the same actions."""
        return self._recording(Plan(actions, self._phase, turn=turn))

    @property
    def control(self) -> Recording:
        return self.reference()

    def once_for(self, key: Hashable) -> None:
        """Raise Postponed, unless this test has been chosen to stand for all that have the key."""
        if self.may_postpone:
            raise Postponed(key)

    def without(self, plans: Collection[Plan], whole: bool = False) -> Run:
        """Return a copy that has forgotten these plans. With `whole`, its new runs have their teardown."""
        again = copy.copy(self)
        again.trials, again._whole = [], self._whole or whole
        forgotten = {*plans, Plan(phase=self._phase)} if again._whole != self._whole else set(plans)
        again._recordings = {plan: known for plan, known in self._recordings.items() if plan not in forgotten}
        return again

    def _recording(self, plan: Plan) -> Recording:
        if plan not in self._recordings:
            self._recordings[plan] = self._perform(Plan(plan.actions, plan.phase, self._whole))
        return self._recordings[plan]
