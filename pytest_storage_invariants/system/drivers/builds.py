"""Tells apart the builds of SQLite in this process."""

from __future__ import annotations

from .links import Link, Links


class Builds:
    """Two drivers may share the system's SQLite, so a build is known by its source and its options."""

    def __init__(self, links: Links) -> None:
        self._links = links
        self._of_class: dict[type, object] = {}

    def others_on_its_files(self, link: Link) -> list[Link]:
        """A connection has just been opened. Return those of other builds that have one of its files open."""
        if link.engine != "sqlite":
            return []
        if (driver := type(link.connection())) not in self._of_class:
            queries = ("SELECT sqlite_source_id()", "PRAGMA compile_options")
            self._of_class[driver] = [[tuple(row) for row in link.query(query)] for query in queries]
        build = self._of_class[driver]
        return [
            other
            for other in list(self._links.open.values())
            if link.paths & other.paths and self._of_class.get(type(other.connection()), build) != build
        ]
