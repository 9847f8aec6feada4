"""Chooses the earlier releases whose stores `probe` opens, and says what kept any of them from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from ..checks.upgrade_opens_earlier_stores import CHECK as UPGRADE
from ..core.errors import BadInput
from ..core.merge import verdict_of
from ..core.verdict import SiteVerdict, Verdict
from ..core.wording import first_line
from ..engine.probe import Source, StoppedEarly, stores_like
from ..engine.rounds import STOPPED
from ..engine.upgrades.fillers import Filled
from ..engine.upgrades.kept import Store
from ..runners.pytest.messages import CANNOT_COLLECT
from ..system.process.cutoff import Cutoff
from ..system.progress import Progress
from .commit_tree import GitFailed
from .earlier import commit_of, copy_at
from .tags import Tags

_MOST_UNASKED = 3
"""Without `--since`: how many tags to run in search of one whose stores differ from today's."""


class TaggedReleases:
    """The engine's `Releases`: `since` and each later tag with another schema, or the newest such tag."""

    def __init__(self, source: Source, since: str | None, only_sites: Sequence[str], cutoff: Cutoff) -> None:
        self._since, self._only_sites, self._cutoff = since, only_sites, cutoff
        self._since_commit = commit_of(source.root, since) if since else ""
        self._source = source
        self._tags = Tags(source.root, may_fetch=bool(since))
        self._unfit = UPGRADE.unfit
        self._untried: list[SiteVerdict] = []
        self._done: set[frozenset[str]] = set()
        """The schemas that need no further release: today's, and those whose stores were opened."""

    def has_any(self) -> bool:
        return next(self._candidates(), None) is not None

    def stores(self, todays: Sequence[Filled], progress: Progress) -> Iterator[list[Store]]:
        if not (todays or self._cutoff.is_set()):
            self._unfit = "in no test does the application make the tables of a store that it fills"
            return
        schemas = [(filled.snapshot.schema, filled.snapshot.objects) for filled in todays]
        for count, (ref, schema) in enumerate(self._candidates(), 1):
            if stores := self._stores_at(ref, todays, progress):
                self._done.add(schema)
                yield stores
            is_like_today = all((it.snapshot.schema, it.snapshot.objects) in schemas for it in stores)
            looks_further = self._since or (stores and is_like_today and count < _MOST_UNASKED)
            if not looks_further or (self._cutoff.is_set() and not stores):
                return

    def verdict(self, opened: Sequence[SiteVerdict]) -> Verdict:
        """A release that cannot be run does not turn `probe` red, nor does a store that nobody asked for."""
        sites = [*opened, *self._untried]
        is_undecided = all(site.status == "untried" and site.limit != "time" for site in sites)
        if sites and is_undecided and not (self._since and opened):
            return Verdict("not_applicable", f"{sites[0].site}: {sites[0].reason}")
        return verdict_of(sites, unfit=self._unfit)

    def _candidates(self) -> Iterator[tuple[str, frozenset[str]]]:
        """Yield each release that is worth running, with the text of its schema."""
        try:
            tags = self._tags.newest_first(self._since_commit)
            if self._since and self._is_wanted(self._since):
                yield self._since, self._tags.schema_at(self._since_commit)
            if not tags:
                self._unfit = "no git tag names an earlier release. Fetch the tags, or pass --since REF"
                return
            if not (tags := list(filter(self._is_wanted, tags))):
                self._unfit = "--site names no store of a tag"
                return
            self._unfit = "no tag defines another schema than today's. Pass --since REF to try one anyway"
            self._done.add(self._tags.schema_today())
            for tag in reversed(tags) if self._since else tags:
                schema = self._tags.schema_at(f"refs/tags/{tag}")
                if schema and schema not in self._done:
                    yield tag, schema
        except GitFailed as error:
            self._unfit = f"no earlier release is known: {first_line(str(error), 200)}"

    def _is_wanted(self, ref: str) -> bool:
        prefixes = (f"{ref}/", f"{ref}:")
        return not self._only_sites or any(site.startswith(prefixes) for site in self._only_sites)

    def _stores_at(self, ref: str, todays: Sequence[Filled], progress: Progress) -> list[Store]:
        """Return nothing, and note why, if the release cannot be run."""
        try:
            if self._cutoff.is_set():
                raise StoppedEarly
            with copy_at(self._source, ref, may_fetch=bool(self._since)) as copy:
                tests = [filled.test for filled in todays]
                stores = stores_like(
                    self._restricted(copy), tests, lambda line: progress(f"At {ref}: {line}"), self._cutoff
                )
            return [store._replace(name=f"{ref}/{store.name}") for store in stores]
        except (BadInput, StoppedEarly) as error:
            site = SiteVerdict(f"{ref}:store", "untried", STOPPED.text, "", (), "", limit="time")
            if not self._cutoff.is_set():
                problem = first_line(str(error).replace(CANNOT_COLLECT.partition("{}")[2], ""), 300)
                reason = f"that release cannot be run here: {problem.rstrip('.')}"
                site = dataclasses.replace(site, reason=reason, limit="")
            self._untried.append(site)
            return []

    def _restricted(self, copy: Source) -> Source:
        """Old code may change only its own copy. It reaches running servers only if it was asked for."""
        paths = {name: (copy.root / name).resolve() for name in copy.writable}
        writable = tuple(
            name
            for name, path in paths.items()
            if not name.startswith("~") and path.is_relative_to(copy.root) and path.exists()
        )
        copy = dataclasses.replace(copy, writable=writable)
        return copy if self._since else dataclasses.replace(copy, reachable=(), unconfined=False)
