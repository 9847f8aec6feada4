"""Gives the statements of the watched run to the checks that only read them."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..checks.catalog import OBSERVATIONS
from ..core.finding import Finding, Reason
from ..core.point import Chain
from ..core.recording import Recording, Test
from ..core.statement import Statement
from ..core.verdict import SiteVerdict
from ..core.write import Write
from .confirm import guarded
from .site_verdicts import SiteVerdicts
from .source_index import SourceIndex


class _Seen(NamedTuple):
    test: Test
    statement: Statement
    finding: Finding


class Observations:
    """It keeps one finding for each way in which a statement ends, so its size follows the source."""

    def __init__(self, check_ids: Sequence[str], index: SourceIndex, verdicts: SiteVerdicts) -> None:
        self._checks = {id: check for id, check in OBSERVATIONS.items() if id in check_ids}
        self._index, self._verdicts = index, verdicts
        self._seen: dict[str, dict[tuple[Chain, str, Reason], _Seen]] = {id: {} for id in self._checks}

    def add(self, test: Test, recording: Recording) -> Iterator[tuple[str, SiteVerdict]]:
        """Judge one test's statements. Yield the new failures that no other test can excuse."""
        for check_id, check in self._checks.items():
            for statement in (
                it for it in (*recording.statements, *recording.further) if it.point.kind in check.on
            ):
                write = Write(statement, recording, self._index)
                if not (finding := guarded(functools.partial(check.logic, write))):
                    continue
                key, seen = (
                    (statement.chain, statement.summary, finding.reason),
                    _Seen(test, statement, finding),
                )
                known = self._seen[check_id].setdefault(key, seen)
                if test < known.test:  # The first in the suite's order, whichever runner comes first.
                    self._seen[check_id][key] = seen
                if known is seen and finding.status == "failing" and not check.is_excused_by:
                    yield check_id, self._verdicts.observed(check_id, *seen)

    def verdicts(self) -> Iterator[tuple[str, SiteVerdict]]:
        for check_id, check in self._checks.items():
            every = sorted(self._seen[check_id].values(), key=lambda it: (it.test, it.statement.chain))
            held = [seen.statement for seen in every if seen.finding.status == "covered"]
            for seen in every:
                excuses = check.is_excused_by if seen.finding.status != "covered" else None
                if not (excuses and any(excuses(seen.statement, other) for other in held)):
                    yield check_id, self._verdicts.observed(check_id, *seen)
