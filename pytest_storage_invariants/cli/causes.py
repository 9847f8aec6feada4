"""How `probe` prints an adapter's findings: each cause once, with the checks that it fails."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..core.diagnostics import HARMS
from ..core.verdict import Event, Verdict
from ..core.wording import counted
from ..ledger.gate.invocation import Invocation
from ..ledger.text.escaping import terminal_line, terminal_text

_EVENTS_SHOWN = 8


@dataclass
class Cause:
    """Checks that fail at one place, or for one known reason. The first one's evidence stands for all."""

    title: str = ""
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    fix: str = ""
    """In place of each check's own."""

    @property
    def identity(self) -> str:
        """The same for all verdicts that have this cause: its title, or else the line at fault."""
        check_id, first = next(iter(self.verdicts.items()))
        return self.title or (first.where if first.status == "failing" else "") or check_id

    @property
    def harm(self) -> str:
        """The worst harm that any of its checks saw, or nothing if none failed."""
        return min(self.verdicts.values(), key=rank).harm


def rank(verdict: Verdict) -> int:
    """Sort by harm, data first."""
    return HARMS.index(verdict.harm) if verdict.harm else len(HARMS)


def print_causes(causes: Iterable[Cause], invocation: Invocation) -> None:
    fixes_given: set[str] = set()
    for cause in causes:
        again = invocation.probe_for(*cause.verdicts)
        lines = [*_evidence(cause), "", *_fixes(cause, fixes_given), terminal_line(f"To repeat it: {again}")]
        print(terminal_text("\n".join(lines)) + "\n")


def print_list(found: Sequence[Cause]) -> None:
    """Print a line for each cause of failure, with all of its checks, unless only one check failed."""
    if sum(len(cause.verdicts) for cause in found) > 1:
        print(f"\n{counted(len(found), 'finding')}:")
        for cause in found:
            name = "" if cause.identity in cause.verdicts else f"{cause.identity}  "
            print(terminal_line(f"  {cause.harm}: {name}[{', '.join(cause.verdicts)}]"))


def _evidence(cause: Cause) -> Iterator[str]:
    (first_id, first), *others = cause.verdicts.items()
    label = cause.harm or first.status
    yield terminal_line(f"{label}: {cause.title or first.reason}  [{', '.join(cause.verdicts)}]")
    is_one_reason = not cause.title and all(verdict.reason == first.reason for _, verdict in others)
    if not is_one_reason:
        for check_id, verdict in cause.verdicts.items() if cause.title else others:
            yield f"{check_id}: {verdict.reason}"
    if places := dict.fromkeys(verdict.where for verdict in cause.verdicts.values() if verdict.where):
        yield f"at {', '.join(places)}"
    history, omitted = _up_to_the_culprit(first.history)
    rest = replace(
        first, reason="", where="", fix="", history=history, omitted_events=first.omitted_events + omitted
    )
    if text := rest.describe():
        yield f"\nThe evidence of {first_id}:\n{text}" if others and not is_one_reason else f"\n{text}"


def _up_to_the_culprit(history: tuple[Event, ...]) -> tuple[tuple[Event, ...], int]:
    """The history from a few events before the call at fault, and how many that leaves out."""
    culprit = next((index for index, event in enumerate(history) if event.culprit), len(history) - 1)
    start = max(culprit + 1 - _EVENTS_SHOWN, 0)
    # A hold that lasts into what is shown is part of its story.
    holds = [e for e in history[:start] if e.outcome == "held" and e.end >= history[start].start]
    return (*holds, *history[start:]), start - len(holds)


def _fixes(cause: Cause, given: set[str]) -> Iterator[str]:
    fixes = {"": cause.fix} if cause.fix else {id: v.fix for id, v in cause.verdicts.items() if v.fix}
    for check_id, fix in fixes.items():
        of_which = f" for {check_id}" if len(fixes) > 1 else ""
        yield f"Usual fix for {check_id}: as above." if fix in given else f"Usual fix{of_which}: {fix}"
        given.add(fix)
