"""What a check concludes of one statement of a source. Its words are made last, from its reason."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .point import Chain
from .verdict import Event, Limit, Rows

Status = Literal["covered", "failing", "untried"]


@dataclass(frozen=True)
class Reason:
    """One way in which a check can end. Calling it with the facts that its text names gives a finding."""

    status: Status
    text: str
    limit: Limit = ""
    another_test: Literal["", "any", "on file"] = ""
    """Which other test that reaches the statement may show more."""

    def __call__(self, **facts: object) -> Finding:
        return Finding(self, facts)


def holds(text: str) -> Reason:
    return Reason("covered", text)


def fails(text: str) -> Reason:
    return Reason("failing", text)


def untried(text: str) -> Reason:
    """Something stood in the way, which another test may not have."""
    return Reason("untried", text)


def in_doubt(text: str) -> Reason:
    """The statement may well fail, so its site is untried even if other statements there hold."""
    return Reason("untried", text, "doubt")


def advice(text: str) -> Reason:
    """A pattern that may hurt, though no harm was seen. It fails neither `probe` nor the gate."""
    return Reason("untried", text, "advice")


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
    lead: str = ""
    """What was done to the call, to go before the reason's text."""
    detail: str = ""
    history: tuple[Event, ...] = ()
    comparison: tuple[Rows, ...] = ()
    may_be_noise: bool = False
    """It rests on a difference from the controls, which one more control could explain away."""

    @property
    def status(self) -> Status:
        return self.reason.status

    @property
    def text(self) -> str:
        return self.lead + self.reason.text.format(**self.facts)


class Unusable(Exception):
    """Ends a check early, with the finding that says why."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


SKIPPED = untried("{why}")
"""The runner could not carry out a plan, and has said why."""
REFUSED = untried("{refusal}")
TEST_COMMITS = by_design("the call leaves its commit to the test")
IN_STEPS = Reason("untried", "the call commits in steps, which write.survives_retry judges", "steps")
