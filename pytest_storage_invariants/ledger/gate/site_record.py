"""From what a check found at a source's sites to the record of them: which faults are known, and how."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from ...core.merge import one_for_each_site, verdict_of
from ...core.verdict import SiteVerdict, Verdict
from ..committed.sites import Site, Sites, moved_faults, named


def record_of(found: Iterable[SiteVerdict], except_at: Collection[str], committed: Sites) -> Sites:
    """The committed record stands if the check found no site, since its cell then fails for that."""
    verdicts = one_for_each_site(found)
    if not verdicts:
        return committed
    record = {
        verdict.site: Site(verdict.status, _statements(verdict), harm=verdict.harm) for verdict in verdicts
    }
    moved = moved_faults(committed, record)
    for each in verdicts:
        if each.status == "failing":
            aliases = _known_as(each, except_at, committed, moved.get(each.site, (each.site,)))
            if aliases is not None:
                record[each.site] = record[each.site]._replace(
                    status="known fault", aliases=aliases, fix=each.fix.strip()
                )
    return dict(sorted({**_callers(verdicts, committed), **record}.items()))


def _statements(verdict: SiteVerdict) -> tuple[str, ...]:
    """A fault's statements count once for each line, so that a second fault on the same table shows."""
    is_fault = verdict.status == "failing"
    distinct = {(statement.text, statement.where if is_fault else "") for statement in verdict.statements}
    return tuple(sorted(text for text, _ in distinct))


def known_faults(record: Sites) -> list[str]:
    return list(named(record, "known fault"))


def gated_verdict(sites: Sequence[SiteVerdict], excused: Collection[str], unfit: str) -> Verdict:
    """Return a check's verdict as the gate takes it. A site with advice was tried, and no harm was seen."""
    verdict = verdict_of(sites, excused, unfit)
    limits = {site.limit for site in sites}
    if verdict.status == "inconclusive" and "advice" in limits and "time" not in limits:
        return replace(verdict, status="covered", reason="no site showed harm, and there is advice")
    return verdict


def _known_as(
    fault: SiteVerdict, except_at: Collection[str], committed: Sites, earlier_names: Sequence[str]
) -> tuple[str, ...] | None:
    """The fault's aliases if `except_at` excuses it, and otherwise None."""
    if fault.site in except_at:
        return ()
    entries: set[str] = set()
    for name in earlier_names:
        was = committed.get(name)
        listed = {name, *was.aliases} & {*except_at} if was and was.status == "known fault" else set()
        if not listed:
            return None
        entries |= listed
    return tuple(sorted(entries))


def _callers(verdicts: Sequence[SiteVerdict], committed: Sites) -> Sites:
    """The functions that were running when a site was tried. Any of them could drop its error.

    One that used to be a site keeps those of its statements that are still tried through it.
    """
    statements: dict[str, set[str]] = {}
    for each in verdicts:
        for name in each.through if each.status != "untried" else ():
            statements.setdefault(name, set()).update(statement.text for statement in each.statements)
    own = {name: site.statements for name, site in committed.items()}
    return {
        name: Site("caller", tuple(each for each in own.get(name, ()) if each in texts))
        for name, texts in statements.items()
    }
