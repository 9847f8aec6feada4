"""Sorts an adapter's red verdicts by their causes, while other checks may still be running."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..checks.catalog import ADAPTER_CHECKS
from ..core.verdict import Verdict
from .causes import Cause, rank

_NEEDS_WAL = ("writer.survives_readers", "reader.survives_writer", "open.converts_rollback_journal")
_ROLLBACK_JOURNAL = "a rollback journal, with which readers and writers block each other"
_USE_WAL = "Run `PRAGMA journal_mode=WAL` on every open, outside any transaction."
_ATOMIC = "write.is_atomic"


def failures(verdicts: Mapping[str, Verdict], lacks_wal: bool, pending: Collection[str] = ()) -> list[Cause]:
    """The causes that are certain, whatever the `pending` checks find. Data loss leads."""
    failing = [id for id, verdict in verdicts.items() if verdict.status == "failing"]
    causes: dict[str, Cause] = {}
    for check_id in sorted(failing, key=lambda id: (id != _ATOMIC, rank(id))):
        verdict = verdicts[check_id]
        # A write that cannot be repeated has committed in steps, which write.is_atomic may show too.
        is_in_steps = verdict.cause == "repeated_write"
        if lacks_wal and check_id in _NEEDS_WAL:
            cause, awaits = Cause(_ROLLBACK_JOURNAL, fix=_USE_WAL), set(_NEEDS_WAL)
        elif verdict.cause == "partial_write" or (is_in_steps and _ATOMIC in failing):
            cause, awaits = Cause("a write that is not atomic", fix=ADAPTER_CHECKS[_ATOMIC].fix), {_ATOMIC}
        else:
            cause, awaits = Cause(), {_ATOMIC} if is_in_steps else set()
        cause.verdicts[check_id] = verdict
        if awaits.isdisjoint(pending):
            causes.setdefault(cause.identity, cause).verdicts.update(cause.verdicts)
    return list(causes.values())


def doubts(verdicts: Mapping[str, Verdict]) -> Iterator[Cause]:
    """One for each reason why checks were inconclusive."""
    open_ids = sorted((id for id, verdict in verdicts.items() if verdict.status == "inconclusive"), key=rank)
    for reason in dict.fromkeys(verdicts[id].reason for id in open_ids):
        yield Cause(verdicts={id: verdicts[id] for id in open_ids if verdicts[id].reason == reason})
