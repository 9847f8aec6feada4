"""Whether the committed files say what this run would write."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...core.wording import counted
from ..committed.generated import Committed, generated_files
from ..committed.sites import Sites, is_from_older_release, newly_tried
from ..committed.status_file import Entries, Entry, reconciled
from ..registry.model import Registry
from ..text.files import shown
from ..text.spelling import some_of
from .findings import Finding, Policy

_WRITE = {
    "pytest": "pytest --invariants",
    "report": "storage-invariants report FILE...",
    "page": "storage-invariants page",
}


def staleness_findings(
    registry: Registry, now: Entries, committed: Committed, policy: Policy
) -> Iterator[Finding]:
    before = committed.entries
    # What the committed files do not know is no reason to fail: an upgrade alone must not turn a run red.
    comparable = {key: _as_known_to(before.get(key), entry) for key, entry in now.items()}
    # Nor is a refactoring. Lost proof is a weakening, and new proof has to be committed to be guarded.
    moved = [
        key for key, entry in comparable.items() if key in before and _has_only_moved(before[key], entry)
    ]
    is_known = comparable == now
    comparable |= {key: replace(comparable[key], sites=before[key].sites) for key in moved}
    changed = [key for key, entry in comparable.items() if entry != before.get(key)]
    # Results that the gate does not rest on may differ from one machine to the next.
    drifted = {key: before[key] for key in changed if key in before and now[key].gate != "enforced"}
    expected = comparable | {
        key: replace(comparable[key], statuses=entry.statuses, operations=entry.operations, sites=entry.sites)
        for key, entry in drifted.items()
    }
    files = generated_files(registry, reconciled(registry, expected))
    stale = committed.as_written_today(registry).differing(files)
    fix = f"Run `{_WRITE[policy.command]}` and commit the result."
    if stale:
        reasons = [
            f"{shown(path)} {'does not exist' if committed.texts[path] is None else 'would change'}"
            for path in stale
        ]
        if changed and before:
            reasons.append(
                f"{counted(len(changed), 'cell')} changed: {some_of([str(key) for key in changed])}"
            )
        tried = {
            site
            for key in changed
            if key in before and before[key].sites
            for site in newly_tried(before[key].sites, now[key].sites)
        }
        if tried:
            reasons.append(f"newly tried: {some_of(sorted(tried))}")
        yield Finding("stale", "error", "the committed files are stale", tuple(reasons), fix)
        return
    if changed:
        message = "cells that are not enforced differ from their committed status"
        yield Finding("drifted", "warning", message, tuple(map(str, changed)), fix)
    has_older_sites = any(is_from_older_release(entry.sites) for entry in before.values())
    if any(_without_fixes(before[key]) != _without_fixes(now[key]) for key in moved) and not has_older_sites:
        message = "the sites of a source differ from those that are committed"
        reason = (
            "until they are refreshed, the gate may miss that a new, renamed or moved function loses its test"
        )
        yield Finding("drifted", "warning", message, (reason,), fix)
    if committed.outdated or has_older_sites or not is_known:
        message = "the committed files date from an earlier release"
        yield Finding("outdated", "warning", message, tuple(_blind_spots(before, now)), fix)


def _blind_spots(committed: Entries, now: Entries) -> Iterator[str]:
    if any(entry.operations is None for entry in committed.values()):
        yield "until they are refreshed, the gate may miss a lost operation"
    if any(now[key].sites and not entry.sites for key, entry in committed.items() if key in now):
        yield "until they are refreshed, the gate may miss a site that is no longer tried"
    if any(is_from_older_release(entry.sites) for entry in committed.values()):
        yield "until they are refreshed, the gate may miss a new untried site, or a known fault that grows"


def _without_fixes(entry: Entry) -> Sites:
    """A fix may name a line, which any edit above it changes."""
    return {name: site._replace(fix="") for name, site in entry.sites.items()}


def _has_only_moved(committed: Entry, entry: Entry) -> bool:
    return entry.sites != committed.sites and not newly_tried(committed.sites, entry.sites)


def _as_known_to(committed: Entry | None, entry: Entry) -> Entry:
    if committed and committed.operations is None:
        entry = replace(entry, operations=None)
    if committed and entry.sites and not committed.sites:
        entry = replace(entry, sites={})
    return entry
