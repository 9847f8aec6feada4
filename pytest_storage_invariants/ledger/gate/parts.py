"""One result for a check on a source, from the shards that each tried a part of its sites."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...core.merge import one_for_each_site, worst
from ...core.verdict import Verdict
from ..committed.sites import Sites
from ..committed.status_file import Entries, committed_sites
from ..evidence import Evidence, Result
from ..registry.model import Registry
from ..statuses import NOT_RUN, Outcome
from ..text.spelling import some_of
from .site_record import gated_verdict, known_faults, record_of


def with_parts_joined(evidence: Evidence, registry: Registry, committed: Entries) -> Evidence:
    whole: list[Result] = []
    parts: dict[tuple[str, int], list[Result]] = {}
    for result in evidence.results:
        if result.verdicts and result.claims and (part := result.verdicts[-1].part):
            parts.setdefault((result.id, part[1]), []).append(result)
        else:
            whole.append(result)
    joined = (_joined(results, count, registry, committed) for (_, count), results in parts.items())
    return evidence._replace(results=(*whole, *joined))


def _joined(results: Sequence[Result], count: int, registry: Registry, committed: Entries) -> Result:
    first, verdicts = results[0], [result.verdicts[-1] for result in results]
    present = {verdict.part[0] for verdict in verdicts if verdict.part}
    if absent := [f"{number}/{count}" for number in range(1, count + 1) if number not in present]:
        reason = f"no shard ran with --invariants-part={some_of(absent)}"
        return first._replace(status=NOT_RUN, reason=reason, verdicts=())
    key = first.claims[0].cell
    verdict = _verdict(verdicts, registry.cells[key].except_at, committed_sites(committed, key))
    status: Outcome = "missing" if verdict.status == "not_applicable" else verdict.status
    pairs = zip(results, verdicts, strict=True)
    # A part's item can end worse than its verdict, as when it is retried or its teardown fails.
    spoilt = next((r for r, v in pairs if r.status in ("failing", "flaky") and v.status != "failing"), None)
    if spoilt and status != "failing":
        return spoilt._replace(verdicts=(verdict,))
    return first._replace(
        status=status,
        reason="" if status == "covered" else verdict.reason,
        seconds=sum(result.seconds for result in results),
        verdicts=(verdict,),
    )


def _verdict(parts: Sequence[Verdict], except_at: Sequence[str], committed: Sites) -> Verdict:
    sites = one_for_each_site(site for part in parts for site in part.sites)
    whole = gated_verdict(sites, known_faults(record_of(sites, except_at, committed)), unfit=parts[0].reason)
    # A part that could not run has no sites to say so.
    unrun = [part for part in parts if not part.sites and part.status != "not_applicable"]
    return replace(worst([whole, *unrun]), sites=sites, part=None)
