"""Brings what earlier releases stored up to today's form, so that the rest of the ledger has one form.

Version 1 of the status file lacks external subjects and optional operations. Versions 1 and 2 lack sites.
Version 3 lacks untested callers and some backups, and has each statement of a fault only once.
A shard's records all have version 1. A field that was added later needs a step here only if its default is
wrong for an earlier record.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..registry.model import Registry
from .status_file import Entries, Entry, StatusFile, reconciled


def migrated_entries(stored: StatusFile, registry: Registry | None = None) -> Entries:
    """Return a status file's entries as today's format would hold them.

    What version 1 lacks is taken from the registry or marked as unknown, so that an upgrade weakens no cell.
    """
    if stored.version > 3:
        return stored.entries
    if stored.version > 1:
        return {key: _with_older_sites(entry) for key, entry in stored.entries.items()}
    entries = {key: replace(entry, operations=None) for key, entry in stored.entries.items()}
    for key, declared in reconciled(registry, entries).items() if registry else ():
        if key in entries:
            entries[key] = replace(entries[key], operations=declared.operations, external=declared.external)
    return entries


def _with_older_sites(entry: Entry) -> Entry:
    sites = {name: site._replace(is_from_older_release=True) for name, site in entry.sites.items()}
    return replace(entry, sites=sites)


def migrate_record(record: dict[str, Any]) -> None:
    """Fill in the fields that a shard's record of a test lacks, from what the record said in their place."""
    record.setdefault("is_xfail", "failed as expected" in record.get("reason", ""))
    for verdict in record.get("verdicts", ()):
        if verdict["reason"].startswith("it is not a check for"):
            verdict.setdefault("cause", "other_engine")
        for event in verdict.get("history", ()):
            event.setdefault("culprit", event["outcome"] == "violated")
        for site in verdict.get("sites", ()):
            site.setdefault("fix", verdict["fix"] if site["status"] == "failing" else "")
            site.setdefault("faults", verdict["tried"]["faults"])
            if site.get("limit") == "setting":
                site["limit"] = "design"
