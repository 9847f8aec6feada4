"""Pure functions from a history to the violations in it. They start no process and read no file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ...core.endings import Ending
from ...core.history import History, Operation
from ...core.verdict import FailureCause, Harm, Rows
from ...core.wording import first_line, listed, some_of
from ...system.drivers.links import is_disk_error

_KEYS_SHOWN = 50


class Anomaly(NamedTuple):
    """Something that must not be, and the operation to blame for it."""

    text: str
    culprit: Operation | None = None
    rows: Rows | None = None
    may_be_noise: bool = False
    """Whether it rests on stored values, which may be times or random, and not only on counts of rows."""
    cause: FailureCause = ""
    harm: Harm = "outage"

    def as_ending(self, kind: type[Ending], reason: str, detail: str = "") -> Ending:
        return kind(reason, detail, culprit=self.culprit, rows=self.rows, cause=self.cause, harm=self.harm)


def acknowledged(history: History, store: str, before: float = float("inf")) -> dict[str, Operation]:
    """Each key that a write to this store had acknowledged by a time, with that write."""
    return {
        key: write
        for write in history.operations
        if write.store == store and write.outcome == "ok" and (write.end or 0) <= before
        for key in write.keys
    }


def lost_keys(
    history: History,
    listing: Operation,
    loss: str = "the store lost",
    excused: Collection[str] = (),
    blame: Operation | None = None,
) -> Iterator[Anomaly]:
    """A listing must hold every key that was acknowledged before it began. By default the write is blamed."""
    writes, found = acknowledged(history, listing.store, listing.start), set(listing.result)
    lost = [key for key in writes if key not in found and key not in excused]
    if lost:
        rows = _keys("Acknowledged keys", [key for key in writes if key not in excused], found)
        yield Anomaly(
            f"{loss} {some_of(lost)}, which had been acknowledged",
            blame or writes[lost[0]],
            rows,
            harm="data",
        )


def _keys(name: str, expected: Collection[str], found: Collection[str]) -> Rows:
    """The first of the missing keys and of the others, without the padding of a long key."""
    missing, kept = (
        [key if len(key) <= 40 else f"{key[:37]}..." for key in expected if (key in found) == is_kept][
            :_KEYS_SHOWN
        ]
        for is_kept in (False, True)
    )
    return Rows(name, (*missing, *kept), tuple(kept))


def half_batch(batch: Operation, listing: Operation) -> Iterator[Anomaly]:
    """Whatever a batch's outcome, a later listing must hold all of its keys or none."""
    found = set(listing.result)
    kept, lost = [key for key in batch.keys if key in found], [key for key in batch.keys if key not in found]
    if kept and lost:
        rows = _keys("Keys of the batch, which must be all there or all absent", batch.keys, found)
        text = f"half a batch remained: {some_of(kept)} without {some_of(lost)}"
        yield Anomaly(text, batch, rows, cause="partial_write", harm="data")


def swallowed_error(write: Operation, listing: Operation, engine_error: str) -> Iterator[Anomaly]:
    """A write that met a fault and returned must be in a later listing."""
    if write.outcome == "ok" and not set(listing.result).issuperset(write.keys):
        error = f" ({first_line(engine_error)})" if engine_error else ""
        yield Anomaly(
            f"{write.label} returned normally{error}, but its key was not stored", write, harm="data"
        )


class Repeat(NamedTuple):
    """How a store takes two plain writes of one key."""

    kept: int
    is_refused: bool

    def __str__(self) -> str:
        return "refuse the second" if self.is_refused else f"keep it {_times(self.kept)}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def refused_repeat(writes: Sequence[Operation], plain: Repeat, how: str) -> Iterator[Anomaly]:
    """Of calls that write one key twice: none may raise, unless a lock or a plain repeat would refuse it."""
    for write in writes:
        if write.outcome == "refused" and not (plain.is_refused or is_refusal_by_lock(write)):
            raised = f"{write.label} raised {first_line(write.error)}"
            yield Anomaly(f"with a key written {how}, {raised}; two plain writes {plain}", write)


def miscounted_repeat(
    writes: Sequence[Operation], listing: Operation, plain: Repeat, how: str
) -> Iterator[Anomaly]:
    """Their key must be listed as often as after two plain writes, or once for each call that accepted it."""
    key = writes[-1].keys[0]
    accepted = sum(key in write.keys for write in writes if write.outcome == "ok")
    if not min(accepted, plain.kept) <= (found := listing.result.count(key)) <= plain.kept:
        kept = f"kept {_times(found)}" if found else "lost"
        rows = Rows("The repeated key", (key,) * plain.kept, (key,) * found)
        yield Anomaly(
            f"a key written {how} was {kept}; two plain writes {plain}", writes[-1], rows, harm="data"
        )


def differs_from_backup(backup: Operation, restore: Operation, restored: Operation) -> Iterator[Anomaly]:
    """The listing of a restored store must be that of the backup itself."""
    expected, found = set(backup.result), set(restored.result)
    if extra := sorted(found - expected):
        yield Anomaly(
            f"the restored store holds {some_of(extra)}, written after the backup", restore, harm="data"
        )
    elif lost := sorted(expected - found):
        yield Anomaly(f"the restored store lacks {some_of(lost)}", restore, harm="data")


class Locks(NamedTuple):
    """What a store has open between two calls. Files are given by name."""

    connections: frozenset[object] = frozenset()
    held: frozenset[str] = frozenset()
    """The files on which it has a lock."""
    relied_on: frozenset[str] = frozenset()
    """Those on which an open connection must have one."""


def dropped_locks(before: Locks, call: Operation, after: Locks, what: str) -> Iterator[Anomaly]:
    """A lock that was held before a call must outlive it, unless the call closed a connection."""
    due = after.relied_on if after.connections else frozenset()
    if before.connections and before.connections <= after.connections:
        due |= before.held
    if files := listed(sorted(due - after.held)):
        yield Anomaly(f"after {what}, the lock on {files} was gone while its connection stayed open", call)


def signals(history: History, call: Operation) -> dict[str, str]:
    """Every way in which a call could be telling of trouble: what stays the same of it, and its wording."""
    found = {f"{report.channel}: {report.shape}": _WORDING[report.channel] for report in call.reports}
    if call.outcome == "refused":
        found["raised"] = "raised"
    if call.result is False:
        found["False"] = "returned False"
    counts = [each for each in history.operations if each.name == "skipped_checkpoints"]
    position = history.entries.index
    before = [each.result for each in counts if position(each) < position(call)]
    after = [each.result for each in counts if position(each) > position(call)]
    if before and after and after[0] > before[-1]:
        found["count"] = "counted a skip"
    return found


_WORDING = {"log": "logged a warning", "output": "printed a warning"}


def new_signals(history: History, quiet: Sequence[Operation], disturbed: Sequence[Operation]) -> set[str]:
    """The wording of each signal that some disturbed call gave and no undisturbed one did."""
    usual = {identity for call in quiet for identity in signals(history, call)}
    given = {identity: text for call in disturbed for identity, text in signals(history, call).items()}
    new = {text for identity, text in given.items() if identity not in usual}
    # A log record is usually printed too.
    return new - {_WORDING["output"]} if _WORDING["log"] in new else new


def silent_skip(
    history: History, quiet: Sequence[Operation], defeated: Sequence[Operation], evidence: str
) -> Iterator[Anomaly]:
    """One of a run of defeated checkpoints must give a signal that the completed ones did not."""
    if not new_signals(history, quiet, defeated):
        given = new_signals(history, (), defeated)
        said = f"only {listed(sorted(given))}, as it does when it completes" if given else "reported nothing"
        times = f" {len(defeated)} times in a row" if len(defeated) > 1 else ""
        yield Anomaly(f"checkpoint() did not complete{times} ({evidence}) and {said}", defeated[-1])


def hidden_disk_error(quiet: Operation, failed: Operation, engine_error: str) -> Iterator[Anomaly]:
    """A call that met a disk error must raise, or give a new warning that holds the engine's text."""
    usual = {report.text for report in quiet.reports}
    reports = [report.text for report in failed.reports if report.text not in usual]
    if failed.outcome == "ok" and not any(map(is_disk_error, reports)):
        said = f"logged only {first_line(reports[0])!r}" if reports else "logged nothing"
        error = first_line(engine_error) or "a failed write"
        yield Anomaly(f"{failed.label} met {error}, but returned and {said}", failed)


def failed_verification(verify: Operation) -> Iterator[Anomaly]:
    if verify.outcome == "refused":
        yield Anomaly(
            f"verify() raised {first_line(verify.error)}", verify, cause="partial_write", harm="data"
        )
    elif verify.result is False:
        yield Anomaly("verify() returned False", verify, cause="partial_write", harm="data")


def is_refusal_by_lock(call: Operation) -> bool:
    """Whether a call raised because another process held a lock: the engine's, or the application's own."""
    pattern = r"(?i)(?<!b)lock|busy|BlockingIOError|unavailable|in use|another process|already (open|run)"
    return (
        call.outcome == "refused"
        and re.search(pattern, f"{call.error}\n{_causes(call.traceback)}") is not None
    )


def _causes(traceback: str) -> str:
    """The lines of a traceback that name its exceptions."""
    return "\n".join(line for line in traceback.splitlines() if not line.startswith(" "))
