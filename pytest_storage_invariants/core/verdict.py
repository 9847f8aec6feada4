"""What a check concludes. The harness makes these, and the ledger stores and shows them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

VerdictStatus = Literal["covered", "failing", "inconclusive", "not_applicable"]
Limit = Literal["", "doubt", "advice", "design", "steps", "reach", "time"]
"""Why a site is untried. Empty if something stood in the way.

`doubt`: a trial may have shown a failure, but cannot be believed. `advice`: a pattern may hurt, and no harm
was seen. `design`: the check does not suit the way that the call or its test is meant to work. `steps`: the
call commits in steps. `reach`: no test reaches it as part of the source. `time`: the run was stopped first.
"""
Harm = Literal["", "data", "outage", "advice"]
"""What was seen. `data`: rows lost, doubled or wrong. `outage`: a call fails, hangs or keeps others out, and
the data is right. `advice`: a pattern that may hurt, with no harm shown."""
FailureCause = Literal["", "partial_write", "repeated_write", "other_engine"]
"""What lies behind a verdict on an adapter, where several checks can find the same thing.

`partial_write`: only some of a write's changes were kept.
`repeated_write`: a write was killed after a commit, and repeating the write did not make it whole.
`other_engine`: the check is for SQLite alone and the store is DuckDB, or the reverse.
"""

_ROWS_SHOWN = 8
_NOT_UNDER_TEST = ("__init__", "open", "write", "keys", "close", "skipped_checkpoints")


@dataclass(frozen=True, slots=True)
class Event:
    """One call, hold or fault in a history, timed in seconds from the first event."""

    lane: str
    """application, background or rival."""
    label: str
    start: float
    end: float
    outcome: str
    """ok, raised, hung, died or unfinished for a call, and held for a hold or a fault.

    violated marks a call that returned normally and broke the claim.
    """
    detail: str = ""
    culprit: bool = False
    """Whether this call is the one that made the verdict `failing`. Other errors were tolerated."""


@dataclass(frozen=True, slots=True)
class Tried:
    """What a check did. It holds no counts or times, so it is the same in every run."""

    databases: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    """The adapter's methods that were called, by name."""
    faults: tuple[str, ...] = ()
    """The kinds of rival and fault that took effect."""
    unreached: tuple[str, ...] = ()
    """What the check meant to try and could not, each with its cause."""

    @property
    def optional_operations(self) -> tuple[str, ...]:
        """The operations whose removal from the adapter would make the check prove less."""
        return tuple(sorted(name for name in self.operations if name not in _NOT_UNDER_TEST))


@dataclass(frozen=True, slots=True)
class Allowance:
    """What a soak's samples were judged against."""

    warm_up: int
    """The cycle up to which samples are not judged."""
    bytes_per_cycle: float
    judged: tuple[int, ...] = ()
    """The cycles whose samples were compared."""


@dataclass(frozen=True, slots=True)
class Rows:
    """What a table should have held after a crash, a race or an upgrade, and what it held."""

    name: str
    expected: tuple[str, ...]
    found: tuple[str, ...]
    """A line of text for each row. Both may leave out rows on which they agree."""


@dataclass(frozen=True, slots=True)
class CodeLine:
    number: int
    text: str
    label: str = ""
    is_to_change: bool = False


@dataclass(frozen=True, slots=True)
class Excerpt:
    """A few lines of one function."""

    where: str
    """Its first marked line, as `path:line`."""
    function: str
    lines: tuple[CodeLine, ...]


@dataclass(frozen=True, slots=True)
class Grid:
    """What is right, beside what was seen. Each row starts with its name, which has no heading."""

    headings: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, slots=True, order=True)
class SiteStatement:
    """A statement of a site, described so that it is recognised after the code around it has moved."""

    text: str
    """Its verb and its table, such as `INSERT notes`. A table's name has `#` in place of any random part."""
    function: str
    """The innermost function of the source that ran it."""
    where: str = ""
    """The site's line that leads to it, which tells two statements with the same text apart."""


@dataclass(frozen=True, slots=True)
class SiteVerdict:
    """What one check concludes of one function of a source."""

    site: str
    """`path:qualified.name`."""
    status: Literal["covered", "failing", "untried"]
    reason: str
    where: str
    entry_points: tuple[str, ...]
    """The functions through which tests called into the source."""
    test: str
    detail: str = ""
    history: tuple[Event, ...] = ()
    engine: str = ""
    """Of a failure: sqlite or duckdb."""
    comparison: tuple[Rows, ...] = ()
    statements: tuple[SiteStatement, ...] = ()
    """Those that have the site's status."""
    through: tuple[str, ...] = ()
    """Every function that was running when one of its statements was tried, the site itself included."""
    cause: str = ""
    """Of a failure that several sites share: the setting or the helper that is behind it."""
    limit: Limit = ""
    fix: str = ""
    """Of a failure: the usual fix."""
    faults: tuple[str, ...] = ()
    """The kinds of fault that its check tries."""
    harm: Harm = ""
    rank: int = 0
    """Among findings of one harm, a lower one is shown first."""
    excerpts: tuple[Excerpt, ...] = ()
    """The first one has the line to change."""
    grid: Grid | None = None
    first_untried: str = ""
    """Set by the merge: where the site's first untried statement is, and why it is untried."""
    is_partly_covered: bool = False
    """Set by the merge: the site is untried although one of its statements is covered."""


@dataclass(frozen=True, slots=True)
class Verdict:
    status: VerdictStatus
    reason: str
    """One line: what was held, what the application did, and the engine's own evidence."""
    detail: str = ""
    """The application's traceback or stack, and what it printed."""
    fix: str = ""
    history: tuple[Event, ...] = ()
    memory: tuple[tuple[int, int], ...] = ()
    """A soak's samples, as (cycle, resident bytes)."""
    where: str = ""
    """Of a failure: `path:line` in the application. A path under the registry's folder is relative to it."""
    tried: Tried = Tried()
    omitted_events: int = 0
    """How many events came before `history` and are left out of it."""
    allowance: Allowance | None = None
    sites: tuple[SiteVerdict, ...] = ()
    """Of a check on a source."""
    part: tuple[int, int] | None = None
    """(K, N) if only the Kth of N shares of the source's sites was tried."""
    comparison: tuple[Rows, ...] = ()
    cause: FailureCause = ""
    harm: Harm = ""
    """Of a failure of an adapter. In a source, each site has its own."""

    def describe(self) -> str:
        """Everything that a terminal shows of this verdict."""
        parts = [f"{self.reason}\nat {self.where}" if self.where else self.reason, self.detail]
        for rows in self.comparison:
            sides = (("expected", rows.expected), ("found", rows.found))
            lines = (
                f"  {side:<8}  {row}" for side, some in sides for row in some[:_ROWS_SHOWN] or ["no such row"]
            )
            parts.append("\n".join([f"In {rows.name}:", *lines]))
        if self.history:
            cut = f" (after {self.omitted_events} earlier events)" if self.omitted_events else ""
            parts.append("\n".join([f"History{cut}:", *map(_line, self.history)]))
        if self.fix:
            parts.append(f"Usual fix: {self.fix}")
        return "\n\n".join(part for part in parts if part)


def _line(event: Event) -> str:
    outcome = f"{event.outcome}: {event.detail}" if event.detail else event.outcome
    return f"  {event.start:7.3f}s to {event.end:7.3f}s  {event.lane:<11}  {event.label} -> {outcome}"
