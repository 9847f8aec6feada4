"""What the runner and the processes that run a team's tests tell each other, pickled."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...core.inputs import Inputs
from ...core.plan import Plan
from ...core.recording import Test
from ...system.confinement.permissions import Permissions
from ...system.process.wire import Topic
from ..protocol import Suite

CANNOT_COLLECT = "pytest cannot collect the tests: {}. Run pytest alone to see more."

MARKER = "storage_invariants_commit"
"""The table that a commit left in the log makes."""

WATCHED = Topic[bytes]("watched")
"""The recording of the next test that is being watched."""
FOR_THE_RIVALS = Topic[bytes]("for the rivals")
"""A call of a method of `Rivals`, which the runner answers."""

HEAD_START = Topic[bytes]("head start")
"""What a control had to load or make."""

_MOST_PATTERNS = 200

pack = pickle.dumps


def unpack(data: bytes) -> Any:
    return pickle.loads(data)


@dataclass(frozen=True)
class Settings:
    """The first request. Its answer is `Collected`."""

    names: tuple[str, ...]
    root: str
    folder: str
    arguments: tuple[str, ...]
    scratch: str
    permissions: Permissions
    timeout: float
    shortcuts: bool
    stands_for: tuple[str, ...]
    """A working tree and the copy of an earlier commit, whose code is to be imported in its place."""
    follows_inputs: bool
    file: str = ""
    """The only file to collect. The process then runs a test itself, and does not fork."""


class Collected(NamedTuple):
    suite: Suite | None = None
    problem: str = ""
    can_fork: bool = False


class Migrated(NamedTuple):
    contents: bytes
    inputs: Inputs


@dataclass
class HeadStart:
    """What earlier runs each had to load or make, and a host can before it forks."""

    libraries: list[str] = field(default_factory=list)
    patterns: list[tuple[Any, int]] = field(default_factory=list)
    migrated: dict[str, Migrated] = field(default_factory=dict)

    def add(self, more: HeadStart) -> None:
        self.libraries = list(dict.fromkeys(self.libraries + more.libraries))
        self.patterns = list(dict.fromkeys(self.patterns + more.patterns))[-_MOST_PATTERNS:]
        self.migrated |= more.migrated


class Watch(NamedTuple):
    tests: list[Test]


class Host(NamedTuple):
    """Set a test up. The answer says whether the process now forks for each run of it."""

    test: Test
    head_start: HeadStart


class RunTest(NamedTuple):
    test: Test
    plan: Plan
    migrated: dict[str, Migrated] | None = None
    """With None, migrations really run."""


Request = Settings | Watch | Host | RunTest
