"""What the harness and the processes that run a team's tests tell each other, pickled."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...core.steps import Chain, Kind, Line, Phase
from ...system.confinement.permissions import Permissions
from ...system.confinement.refusals import Refusal
from ..source_files import SourceFiles

CANNOT_COLLECT = "pytest cannot collect the tests: {}. Run pytest alone to see more."

MARKER = "storage_invariants_commit"
"""The table that a planted commit makes."""

pack = pickle.dumps


def unpack(data: bytes) -> Any:
    return pickle.loads(data)


@dataclass(frozen=True)
class Settings:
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
    file: str = ""
    """The only one to collect. The process then runs a test itself, and does not fork."""


class Test(NamedTuple):
    id: str
    position: int
    """It stands in for an id that is different each time that the tests are collected."""
    file: str
    parent: str


@dataclass(frozen=True)
class Collected:
    files: SourceFiles | None = None
    tests: list[Test] = field(default_factory=list)
    problem: str = ""
    can_fork: bool = False
    by_kernel: bool = True
    """Whether the kernel confines the process."""


class Spot(NamedTuple):
    """A statement that changes something or checkpoints, reached through one chain of frames."""

    chain: Chain
    kind: Kind
    phase: Phase
    engine: str
    is_on_file: bool
    summary: str
    """Its verb and its table."""


@dataclass
class Reach:
    """What one test did in the watched run."""

    test: Test
    passed: bool = True
    spots: list[Spot] = field(default_factory=list)
    outside: dict[Line, str] = field(default_factory=dict)
    """The summary of each write by the project's own code outside the source."""
    tables: set[str] = field(default_factory=set)
    """Those whose rows it changed."""
    statements: int = 0
    """A long one counts as several. Unlike its time, this is the same in every run."""
    is_slow: bool = False
    has_database: bool = False
    has_threads: bool = False
    """Whether the test ran the source on threads of its own."""
    has_fixed_port: bool = False
    refused: Refusal | None = None
    """If it failed, what confinement refused it."""
