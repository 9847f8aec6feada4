"""What tests and checks showed, in one form whichever runner they came from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from ..core.verdict import Verdict
from .registry.model import Claim
from .statuses import Outcome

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
    where: str = ""
    """Of a pytest test that failed: its innermost `path:line` in the project, from the registry's folder."""
    is_xfail: bool = False
    """Of a pytest test: it failed under an xfail mark."""


class BuildFailure(NamedTuple):
    """A Go package whose tests could not be compiled, so that nobody knows what they claim."""

    level: str
    package: str
    error: str = ""
    """The compiler's first, if the report has it."""

    def __str__(self) -> str:
        return f"the package {self.package} did not build{': ' * bool(self.error)}{self.error}"


class Evidence(NamedTuple):
    results: tuple[Result, ...] = ()
    uncollected: tuple[str, ...] = ()
    """Test files and node ids that nobody looked into, and which may hold more claims."""
    unread_claims: tuple[str, ...] = ()
    """The lines of output that look like a claim and are none, each with its place."""
    build_failures: tuple[BuildFailure, ...] = ()

    @property
    def complete(self) -> bool:
        return not self.uncollected


def first_line(text: str) -> str:
    """A failure's text, cut down to serve as a reason."""
    line = text.lstrip()[:301].partition("\n")[0].rstrip()
    return line if len(line) <= 300 else line[:297] + "..."
