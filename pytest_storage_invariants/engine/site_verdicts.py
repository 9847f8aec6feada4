"""Turns a finding into the verdict of a site: finds the function to blame, and makes the words."""

from __future__ import annotations

import linecache
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..checks.catalog import SOURCE_CHECKS
from ..core import blame
from ..core.finding import Finding, Mark, Reason
from ..core.recording import Test
from ..core.refusal import Refusal, likeliest
from ..core.row_changes import grid_of
from ..core.statement import Statement
from ..core.verdict import SiteStatement, SiteVerdict
from .choose import Candidate, Sighting, Survey
from .excerpts import excerpts
from .source_index import SourceIndex

NEVER_RUN = Reason("untried", "no test was seen to run its SQL{why}", "reach")
NEVER_CALLED = Reason("untried", "no test was seen to write through its call of {call}{why}", "reach")
OUTSIDE = Reason("untried", "it is outside the source", "reach")
_UNWATCHED = " (what runs at import or in a child process is not watched)"
_SPELLS_BEGIN = re.compile(r"""(?i)["']\s*begin\b""")


def _shared_fix(finding: Finding, statement: Statement | None) -> str:
    """Word the fix that a finding names for its statement's stack. Return nothing if it names none."""
    if not (fix := finding.fix or finding.reason.fix):
        return ""
    if statement is None:
        return fix.usual
    # A library that is handed the source's own "BEGIN" only passes it on.
    is_own = any(_SPELLS_BEGIN.search(linecache.getline(*line)) for line in statement.began_at)
    return fix.text(statement.stack, "" if is_own else statement.begun_in)


class SiteVerdicts:
    def __init__(self, index: SourceIndex, root: Path) -> None:
        self._index, self._place, self._root = index, index.place, root

    def of(
        self,
        check_id: str,
        candidate: Candidate,
        sighting: Sighting,
        finding: Finding,
        tried: Statement | None = None,
    ) -> SiteVerdict:
        """`tried` is the statement as the control ran it. Without it, the site is where its SQL is."""
        place, seen = self._place, sighting.statement
        site, cause = self.site_of(seen), ""
        through = set(candidate.functions)
        if tried:
            site, cause = blame.owner(tried, place)
            through.update(place(line).function for line in (*tried.began_at, *tried.committed_at))
        if finding.site:
            site, cause = finding.site, ""
        cause = cause if finding.cause is None else finding.cause
        if finding.reason.habit and cause in ("", site):
            cause = finding.reason.habit + self._origin(tried or seen)
        in_site = (place(line).where for line in seen.chain if place(line).function == site)
        line = next(in_site, blame.where(seen.chain, place))
        return replace(
            self.at_site(check_id, site, finding, sighting.test.id, seen.connection.engine, tried or seen),
            where=blame.where(finding.at or seen.chain, place),
            entry_points=(blame.entry_point(seen.chain, place),),
            statements=(SiteStatement(seen.summary, place(seen.chain[0]).function, line),),
            through=tuple(sorted({site, *through})),
            cause=cause if finding.reason.harm and cause != site else "",
        )

    def site_of(self, statement: Statement) -> str:
        """Return the function that chose a statement's SQL."""
        return self._place(blame.without_helpers(statement.chain, self._place)[0]).function

    def observed(self, check_id: str, test: Test, statement: Statement, finding: Finding) -> SiteVerdict:
        """Return the verdict on a statement of the watched run. By default its site is where its SQL is."""
        functions = {self._place(line).function for line in statement.chain}
        sighting = Sighting((), test, statement, True, False, False, None)
        finding = replace(finding, at=finding.at or statement.chain)
        return self.of(check_id, Candidate([sighting], functions), sighting, finding)

    def _origin(self, statement: Statement) -> str:
        line = statement.connection.opened_at
        is_own = line and self._index.role(line) == "source"
        return f" in what {self._place(line).function} opens" if line and is_own else ""

    def at_site(
        self,
        check_id: str,
        site: str,
        finding: Finding,
        test: str = "",
        engine: str = "",
        statement: Statement | None = None,
    ) -> SiteVerdict:
        facts = {
            name: it.way_out(self._root) if isinstance(it, Refusal) else it
            for name, it in finding.facts.items()
        }
        facts.setdefault("name", site.rpartition(":")[2])
        declared, is_failure = SOURCE_CHECKS[check_id], bool(finding.reason.harm)
        marks = (finding.marks or [Mark(finding.at, "")]) if is_failure else ()
        return SiteVerdict(
            site=site,
            status=finding.status,
            reason=replace(finding, facts=facts).text,
            where=self._place(finding.at[0]).where if finding.at else "",
            entry_points=(),
            test=test,
            detail=finding.detail,
            engine=engine if is_failure else "",
            harm=finding.reason.harm,
            rank=finding.reason.rank,
            excerpts=excerpts(marks, site, self._place),
            grid=finding.grid or (grid_of(finding.comparison) if finding.comparison else None),
            through=(site,),
            cause=finding.cause or "",
            limit=finding.reason.limit,
            fix=(_shared_fix(finding, statement) or declared.check.fix_for([engine])) if is_failure else "",
            faults=declared.faults,
        )

    def never_tried(self, check_ids: list[str], survey: Survey) -> Iterator[tuple[str, SiteVerdict]]:
        """Yield the writes that no test reached, and those that the project makes outside the source."""
        on_rows = [candidate for candidate in survey.candidates if candidate.statement.point.kind == "rows"]
        reached = {function for candidate in on_rows for function in candidate.functions}
        seen = [
            (place.function, candidate.statement.summary)
            for candidate in on_rows
            for place in map(self._place, candidate.statement.chain)
            if not (place.relays or place.wraps)
        ]
        refusal = likeliest(sorted(survey.refusals))
        refused = f", and {refusal.way_out(self._root)}" if refusal else ""
        writes = []
        for writer in (it for it in self._index.writers(seen) if it.site not in reached):
            why = refused + (_UNWATCHED if writer.is_unwatched else "")
            finding = (NEVER_CALLED if writer.call else NEVER_RUN)(call=writer.call, why=why)
            writes.append((writer.line, writer.summary, "", finding))
        writes += [
            (line, summary, test, OUTSIDE()) for line, (summary, test) in sorted(survey.outside.items())
        ]
        for line, summary, test, finding in writes:
            site = self._place(line).function
            for check_id in check_ids:
                verdict = self.at_site(check_id, site, replace(finding, at=(line,)), test)
                yield check_id, replace(verdict, statements=(SiteStatement(summary, site),))
