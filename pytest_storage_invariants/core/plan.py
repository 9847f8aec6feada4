"""What a runner is to do to one run of a test. A plan is hashable, so equal plans share a run."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar, TypeVar

from .faults import Fault
from .point import Condition, Moment, Phase, Point
from .snapshot import Snapshot, State


@dataclass(frozen=True)
class Action:
    pass


@dataclass(frozen=True)
class Inject(Action):
    """Fail a statement, or have a rival hold its database from just before it."""

    at: Point
    fault: Fault


@dataclass(frozen=True)
class Focus(Action):
    """End the run with one call, and capture that call's databases at its start and its end."""

    call: str
    databases: frozenset[int]
    """By `Statement.database`."""
    seed: int
    """Of the call's random numbers."""
    seconds: float
    """How long the call usually takes."""
    is_late: bool = False
    """Start the test a second later, so that a clock of whole seconds reads differently."""


@dataclass(frozen=True)
class Overlap(Focus):
    """Also have a second thread or task make the call, on the same objects. It is named as by `CallAgain`."""

    pause: int | None = None
    """At which of `Overlapped.pauses` the first call stands still meanwhile. With None, they run in turn."""


@dataclass(frozen=True)
class Capture(Action):
    """Also capture the databases of the `Focus` at this point."""

    at: Point


@dataclass(frozen=True)
class Restore(Action):
    """Capture the databases of the `Focus`, and then replace their contents as another process would."""

    at: Moment
    state: State


@dataclass(frozen=True)
class CallAgain(Action):
    """When a call has ended with no transaction left open, make it again on the same objects."""

    call: str
    only_if_raised: bool = False
    NAME: ClassVar[str] = "again"
    """Of the second call, in the recording."""


@dataclass(frozen=True)
class OpenAgain(Action):
    """When the test's body has ended, make a call again. It has `CallAgain.NAME` in the recording."""

    call: str
    database: int
    """The one to capture, by `Statement.database`."""


@dataclass(frozen=True)
class LengthenLists(Action):
    """Make a call with long lists in place of those that the test gives it, and end the run."""

    call: str


@dataclass(frozen=True)
class FollowStores(Action):
    """Follow each database from its opening. One of them may start with given contents."""

    database: int = -1
    """Which, in the order of opening."""
    file: str = ""
    """Where that database was in another run."""
    snapshot: Snapshot | None = None


_Action = TypeVar("_Action", bound=Action)


@dataclass(frozen=True)
class Plan:
    """A control is the plan with no actions."""

    actions: tuple[Action, ...] = ()
    phase: Phase = "call"
    """The first phase of the test that is recorded."""
    whole: bool = False
    """Whether the test must have fixtures of its own, and their teardown."""
    turn: Hashable = None
    """Tells repeats of one plan apart."""
    runs_migrations: bool = True
    """If not, the tests' database may be a copy of one that the framework has already migrated."""
    conditions: frozenset[Condition] = frozenset()
    """From which statements get their `flags`. Finding them in the source again would be slow."""

    def every(self, kind: type[_Action]) -> list[_Action]:
        return [action for action in self.actions if isinstance(action, kind)]
