"""What a check concludes of one statement of a source. Its words are made last, from its reason."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

from .fixes import Fix
from .point import Chain
from .verdict import Grid, Harm, Limit, Rows

Status = Literal["covered", "failing", "untried"]


@dataclass(frozen=True)
class Reason:
    """One way in which a check can end. Calling it with the facts that its text names gives a finding."""

    status: Status
    text: str
    limit: Limit = ""
    another_test: Literal["", "any", "on file"] = ""
    """Which other test that reaches the statement may show more."""
    harm: Harm = ""
    rank: int = 0
    habit: str = ""
    """Names a way of writing code. Sites that have it, on connections from one place, are one finding."""
    fix: Fix | None = None
    """By default it is the check's own."""

    def __call__(self, **facts: object) -> Finding:
        return Finding(self, facts)


def holds(text: str) -> Reason:
    return Reason("covered", text)


class Rank(IntEnum):
    """How a harm comes about. Among findings of one harm, the surest to be met come first."""

    DOUBLED = 0
    """A crash and a retry store something twice."""
    IN_ORDINARY_USE = 1
    """It needs no fault, or only an upgrade or a backup."""
    BY_A_CRASH = 2
    BY_AN_ERROR = 3
    BY_A_RACE = 4


def fails(
    text: str, harm: Literal["data", "outage"], rank: Rank, habit: str = "", fix: Fix | None = None
) -> Reason:
    """The text is one sentence on what the application's user suffers. `{name}` is the site's function."""
    return Reason("failing", text, harm=harm, rank=int(rank), habit=habit, fix=fix)


def untried(text: str) -> Reason:
    """Something stood in the way, which another test may not have."""
    return Reason("untried", text)


def in_doubt(text: str) -> Reason:
    """The statement may well fail, so its site is untried even if other statements there hold."""
    return Reason("untried", text, "doubt")


def advice(text: str, habit: str = "", fix: Fix | None = None) -> Reason:
    """A pattern that may hurt, though no harm was seen. It fails neither `probe` nor the gate."""
    return Reason("untried", text, "advice", harm="advice", habit=habit, fix=fix)


def by_design(text: str) -> Reason:
    """The check does not suit the way that the call or its test is meant to work."""
    return Reason("untried", text, "design")


class Mark(NamedTuple):
    """A line to show: the site's own line in this chain, or else the innermost that is not a helper's."""

    chain: Chain
    label: str


@dataclass(frozen=True)
class Finding:
    reason: Reason
    facts: Mapping[str, object] = field(default_factory=dict)
    site: str = ""
    """The function to change. By default it is the one that owns the statement's transaction."""
    cause: str | None = None
    """The setting or the helper that several sites share. By default it goes with the default site."""
    at: Chain = ()
    """The frames of the statement to show, if that is not the one that was tried."""
    marks: tuple[Mark, ...] = ()
    """The first is the line to change."""
    fix: Fix | None = None
    """By default it is the reason's."""
    detail: str = ""
    comparison: tuple[Rows, ...] = ()
    """The rows that differ. They are shown if there is no grid."""
    grid: Grid | None = None
    may_be_noise: bool = False
    """It rests on a difference from the controls, which one more control could explain away."""

    @property
    def status(self) -> Status:
        return self.reason.status

    @property
    def text(self) -> str:
        return self.reason.text.format_map({"name": "the call", **self.facts})


class Unusable(Exception):
    """Ends a check early, with the finding that says why."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


SKIPPED = untried("{why}")
"""The runner could not carry out a plan, and has said why."""
REFUSED = untried("{refusal}")
TEST_COMMITS = by_design("the call does not commit its change")
IN_STEPS = Reason("untried", "the call commits in steps, which write.survives_retry judges", "steps")
