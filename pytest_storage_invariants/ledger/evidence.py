"""What tests and checks showed, in one form whichever runner they came from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from .registry.model import Claim
from .statuses import Outcome

if TYPE_CHECKING:
    from ..verdict import Verdict

EVERYTHING = ""
"""Stands in `Evidence.uncollected` when nothing is known of what was left out."""
RETRIED = "passed only on a retry"


class Result(NamedTuple):
    """How one test ended in one run."""

    id: str
    """What its runner calls it: a pytest node id, or else the same as `name`."""
    name: str
    """`classname.name`, which patterns match."""
    claims: tuple[Claim, ...]
    status: Outcome
    reason: str = ""
    seconds: float = 0.0
    kind: Literal["test", "check", "module"] = "test"
    """A module stands for the tests in a file that was skipped, or failed, before they could be listed."""
    source: str = ""
    """The JUnit file that it came from; empty for the current pytest run."""
    verdicts: tuple[Verdict, ...] = ()
    stats: Mapping[str, float] | None = None
    """A benchmark's statistics in seconds: empty when it measured nothing, None for any other test."""


class Evidence(NamedTuple):
    results: tuple[Result, ...] = ()
    uncollected: tuple[str, ...] = ()
    """Test files and node ids that nobody looked into, and which may hold more claims."""

    @property
    def complete(self) -> bool:
        return not self.uncollected


def first_line(text: str) -> str:
    """A failure's text, cut down to serve as a reason."""
    line = text.lstrip()[:301].partition("\n")[0].rstrip()
    return line if len(line) <= 300 else line[:297] + "..."
