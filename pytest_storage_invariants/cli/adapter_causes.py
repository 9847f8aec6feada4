"""Sorts an adapter's red verdicts by their causes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..checks.catalog import ADAPTER_CHECKS
from ..core.verdict import Verdict
from .causes import Cause, rank

_NEEDS_WAL = ("writer.survives_readers", "reader.survives_writer", "open.converts_rollback_journal")
_ROLLBACK_JOURNAL = "a rollback journal, with which readers and writers block each other"
_USE_WAL = "Run `PRAGMA journal_mode=WAL` on every open, outside any transaction."
_ATOMIC = "write.is_atomic"


def failures(verdicts: Mapping[str, Verdict], lacks_wal: bool) -> list[Cause]:
    """Return the causes of the failing verdicts, data first."""
    failing = [id for id, verdict in verdicts.items() if verdict.status == "failing"]
    causes: dict[str, Cause] = {}
    for check_id in sorted(failing, key=lambda id: (rank(verdicts[id]), id != _ATOMIC)):
        verdict = verdicts[check_id]
        # A write that cannot be repeated has committed in steps, which write.is_atomic may show too.
        is_in_steps = verdict.cause == "repeated_write"
        if lacks_wal and check_id in _NEEDS_WAL:
            cause = Cause(_ROLLBACK_JOURNAL, fix=_USE_WAL)
        elif verdict.cause == "partial_write" or (is_in_steps and _ATOMIC in failing):
            cause = Cause("a write that is not atomic", fix=ADAPTER_CHECKS[_ATOMIC].fix)
        else:
            cause = Cause()
        cause.verdicts[check_id] = verdict
        causes.setdefault(cause.identity, cause).verdicts.update(cause.verdicts)
    return list(causes.values())


def doubts(verdicts: Mapping[str, Verdict]) -> Iterator[Cause]:
    """One for each reason why checks were inconclusive."""
    open_ids = [id for id, verdict in verdicts.items() if verdict.status == "inconclusive"]
    for reason in dict.fromkeys(verdicts[id].reason for id in open_ids):
        yield Cause(verdicts={id: verdicts[id] for id in open_ids if verdicts[id].reason == reason})
