"""What the repeated tests showed, as plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

FaultName = Literal["none", "error", "lock", "brief", "reader", "defeat"]
"""Nothing; an injected error; a lasting writer; a brief writer; a reader; a rival in a checkpoint's way."""

Address = tuple[Any, str, int]
"""A statement in a test: its source frames, its kind, and how many of that place and kind it makes so far."""


class Spot(NamedTuple):
    """One statement of a site, reached through one chain of the source's frames."""

    site: str
    entry_point: str
    where: str
    chain: Any
    kind: Literal["rows", "schema", "checkpoint"]
    engine: str
    is_on_file: bool


@dataclass(frozen=True)
class Reach:
    """What one test did in the watched run."""

    test: str
    passed: bool
    spots: list[Spot]
    statements: int
    has_fixed_path: bool
    """It changed a database outside its temporary folder, so two runs of it at once would meet there."""
    older_database: str
    """One that it changed and that the run had not created."""


@dataclass(frozen=True)
class Run:
    """One repetition of a test. All is of the call from the test into the source, from the statement on."""

    outcome: Literal["returned", "raised", "hung", ""] = ""
    """Empty if the statement was not reached, or its call had not ended when the test did."""
    detail: str = ""
    """The shape of the value, the text of the error, or the stacks."""
    statement: str = ""
    entry_point: str = ""
    test_passed: bool = False
    obstacle: str = ""
    """Why the fault could not be placed."""
    is_on_file: bool = False
    """Whether the test itself put the database in a file."""
    lock_taken_at: Address | None = None
    """The statement that took SQLite's write lock for this one, if it is in the same call."""
    repeats: int = 0
    """How often the call ran this statement, each row of a batch counted."""
    changed_nothing: bool = False
    changes_rows: bool = False
    refusal: str = ""
    """The first error with which the engine turned the call away from the rival."""
    patience: float = 0.0
    """The seconds until the last such error."""
    waited: bool = False
    outlasted: bool = False
    """The call was still trying when a lasting rival left."""
    is_defeated: bool = False
    reports: list[tuple[str, str]] = field(default_factory=list)
    """The text and the shape of each warning and error."""
    counted: dict[str, float] = field(default_factory=dict)
    """By how much each number in the running objects and modules has changed."""
    commits: list[list[tuple[int, str]]] = field(default_factory=list)
    """Each commit's changes, as the place and the table of each."""
    own_commit: int | None = None
    pending: list[str] = field(default_factory=list)
    """The table of each change that the call left uncommitted on the statement's connection."""
    is_aborted: bool = False
    outlives_call: bool = False
    """Whether that connection was open before the call, or still is after it."""
    stored: int = 0
    """Changes to the statement's table that are committed or still pending."""
    stored_by_the_end: int = 0
    events: list[tuple[str, float, str]] = field(default_factory=list)
    """Each statement with its time and error. The last has only the time at which the call ended."""
