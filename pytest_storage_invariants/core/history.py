"""The full record of one run of a script: every operation of the application, and every fault."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from . import clock
from .reports import Report
from .verdict import Event
from .wording import first_line

Actor = Literal["application", "background", "rival"]

_MOST_EVENTS = 60


@dataclass(eq=False, slots=True)
class Operation:
    """One call of an adapter's method."""

    name: str
    arguments: tuple[Any, ...] = ()
    outcome: Literal["ok", "refused", "unknown"] = "unknown"
    """`refused` if it raised. `unknown` if it has not ended, so that it may or may not have taken effect."""
    result: Any = None
    error: str = ""
    """What it raised, or why its outcome is unknown."""
    reports: tuple[Report, ...] = ()
    store: str = "store"
    """The same for every opening of one store, and for its backups."""
    actor: Actor = "application"
    start: float = 0.0
    end: float | None = 0.0
    fate: Literal["unfinished", "hung", "died"] = "unfinished"
    """Of an unknown outcome."""
    where: str = ""
    traceback: str = ""
    first_of_its_name: bool = False
    """Whether its process had not run this method before, so that it may have paid for set-up."""

    @property
    def label(self) -> str:
        return f"{self.name}()"

    @property
    def error_type(self) -> str:
        return self.error.partition(":")[0] if self.outcome == "refused" else ""

    @property
    def keys(self) -> tuple[str, ...]:
        """The keys that it acknowledges by returning."""
        if self.name == "write":
            return self.arguments[:1]
        position = {"write_many": 0, "create_old": 1}.get(self.name)
        return () if position is None or position >= len(self.arguments) else tuple(self.arguments[position])


@dataclass(eq=False, slots=True)
class Disturbance:
    """The time for which a fault was in force."""

    label: str
    """A clause in the past tense, as it will stand in a reason after "while" or "after"."""
    actor: Actor = "rival"
    start: float = 0.0
    end: float | None = None
    where: str = ""
    is_timed: bool = False
    """Whether it is a rival under which busy timeouts run at their own pace."""


class History:
    """Entries are in the order of their beginning. A script may go through many rounds."""

    def __init__(self, entries: Iterable[Operation | Disturbance] = ()) -> None:
        self.entries = list(entries)
        self._round = 0
        """The index of the current round's first entry. A verdict shows only the last round."""

    @property
    def operations(self) -> list[Operation]:
        return [entry for entry in self.entries if isinstance(entry, Operation)]

    @property
    def is_disturbed(self) -> bool:
        return any(isinstance(entry, Disturbance) for entry in self.entries)

    def start_round(self) -> None:
        self._round = len(self.entries)

    @contextlib.contextmanager
    def aside(self) -> Iterator[None]:
        """Rounds in the block are filed before the current one, which stays the one that a verdict shows."""
        current = self.entries[self._round :]
        del self.entries[self._round :]
        yield
        self.start_round()
        self.entries += current

    def latest(self, name: str) -> Operation:
        return next(each for each in reversed(self.entries) if getattr(each, "name", "") == name)  # type: ignore[return-value]

    def disturbances(self) -> list[Disturbance]:
        """Those of the current round."""
        return [entry for entry in self.entries[self._round :] if isinstance(entry, Disturbance)]

    def in_force(self, at: float) -> list[Disturbance]:
        """Return the faults of the current round that were in force at a time."""
        begun = [fault for fault in self.disturbances() if fault.start <= at]
        return [fault for fault in begun if fault.end is None or fault.end > at]

    def in_context(self, what: str, at: float | None = None) -> str:
        """Say what happened together with the faults in force at a time (by default now), or the last."""
        at = clock.monotonic() if at is None else at
        if held := self.in_force(at):
            return f"while {' and '.join(fault.label for fault in held)}, {what}"
        begun = [fault for fault in self.disturbances() if fault.start <= at]
        return f"after {max(begun, key=lambda each: each.end or 0).label}, {what}" if begun else what

    def wait_of(self, call: Operation) -> str:
        """How long a call waited beside a rival, as the end of a sentence. Nothing if that is not known."""
        end = call.end or call.start
        for rival in self.disturbances():
            if rival.is_timed and rival.start <= end and call.start <= (rival.end or end):
                seconds = end - max(call.start, rival.start)
                return f", after waiting {seconds:.1f} s" if seconds >= 0.1 else ", within 0.1 s"
        return ""

    def undisturbed(self, name: str) -> Iterator[Operation]:
        """The calls of a method that returned before the first fault."""
        for entry in self.entries:
            if isinstance(entry, Disturbance):
                return
            if entry.name == name and entry.outcome == "ok":
                yield entry

    def events(self, culprit: Operation | None = None) -> tuple[tuple[Event, ...], int]:
        """The culprit and the end of the last round, and how many entries that leaves out."""
        runs: list[list[Operation | Disturbance]] = []
        for entry in self.entries[self._round :]:
            if runs and culprit not in (entry, runs[-1][-1]) and _are_alike(runs[-1][-1], entry):
                runs[-1].append(entry)
            else:
                runs.append([entry])
        runs = runs[-_MOST_EVENTS:]
        # The write that a power cut loses was made before the round in which the loss shows.
        if culprit and not any(culprit in run for run in runs):
            runs = [[culprit], *runs[1 - _MOST_EVENTS :]]
        events = tuple(_event(run, runs[0][0].start, run[0] is culprit) for run in runs)
        return events, len(self.entries) - sum(map(len, runs))


def _are_alike(first: Operation | Disturbance, second: Operation | Disturbance) -> bool:
    """Calls that succeed one after the other in the same way are shown as one event."""
    if not (isinstance(first, Operation) and isinstance(second, Operation)):
        return False
    same = (first.actor, first.name, _remark(first)) == (second.actor, second.name, _remark(second))
    return same and first.outcome == second.outcome == "ok" and (first.end or 0) <= second.start


def _event(run: list[Operation | Disturbance], zero: float, is_culprit: bool) -> Event:
    first, end = run[0], run[-1].end
    times = round(first.start - zero, 6), round((clock.monotonic() if end is None else end) - zero, 6)
    if isinstance(first, Disturbance):
        return Event(first.actor, first.label, *times, "held")
    label = first.label if len(run) == 1 else f"{first.label} x{len(run)}"
    returned = "violated" if is_culprit else "ok"
    outcome = {"ok": returned, "refused": "raised", "unknown": first.fate}[first.outcome]
    return Event(first.actor, label, *times, outcome, _remark(first), is_culprit)


def _remark(operation: Operation) -> str:
    if operation.outcome != "ok":
        return first_line(operation.error)
    if operation.result is False:
        return "returned False"
    return f"reported {first_line(operation.reports[0].text, 120)}" if operation.reports else ""
