"""Follows who made each database's schema in the watched run, and what a write finds in that schema."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from dataclasses import dataclass, field

from ....core import sql
from ....core.statement import Child, Missing
from ....system.drivers.links import Link
from .databases import Databases
from .stacks import Stack

_NAME = r"""["']?(?:\w+\.)*(\w+)"""
_NO_TABLE = re.compile(rf"(?:no such table:|Table with name) {_NAME}")
_NO_COLUMN = re.compile(
    rf"(?:no such column:|has no column named|Referenced (?:update )?column"
    rf"|have a column (?:with name|named)) {_NAME}"
)
_SETS_FOREIGN_KEYS = re.compile(r"""(?i)\bforeign_keys\s*[=(]\s*['"]?(\w+)""")
_TEMPORARY = re.compile(r"""(?i)\s*create\s+temp\w*\s+table\s+(?:if\s+not\s+exists\s+)?["`\[]?(\w+)""")
_NAMES_TEMP = re.compile(r"(?i)\s*(?:create\s+temp|(?:\w+\s+){1,4}temp\.)")
_INDEXED = re.compile(r"""(?i)\s*create\b[^(]*\bindex\b[^(]*\bon\s+["`\[]?(\w+)""")
_CHILDREN = """
    SELECT DISTINCT lower(child.name), key.on_delete
    FROM sqlite_master AS child, pragma_foreign_key_list(child.name) AS key
    WHERE child.type = 'table' AND child.sql LIKE '%delete%' AND lower(key."table") = {parent}
        AND key.on_delete IN ('CASCADE', 'SET NULL', 'SET DEFAULT')
        AND NOT EXISTS (
            SELECT 1 FROM sqlite_master AS it WHERE it.type = 'trigger' AND lower(it.tbl_name) = {parent}
                AND it.sql LIKE '%delete%' AND instr(lower(it.sql), lower(child.name)))
"""


@dataclass
class _Schema:
    is_made_by_application: bool = False
    changed_by_test: set[str] = field(default_factory=set)
    dropped_by_application: set[str] = field(default_factory=set)
    missed: list[Missing] = field(default_factory=list)


class Schemas:
    def __init__(self, databases: Databases) -> None:
        self._databases = databases
        self._of: defaultdict[str, _Schema] = defaultdict(_Schema)
        self._unchecked: set[int] = set()
        """The links on which foreign keys were switched off in so many words."""
        self._temporary: set[tuple[int, str]] = set()

    def changes(self, link: Link, statement: str, stack: Stack) -> None:
        schema, table = self._schema(link), sql.changed_table(statement[:200], link.engine)
        verb = sql.verb(statement, link.engine)
        if temporary := _TEMPORARY.match(statement):
            self._temporary.add((link.serial, temporary[1].lower()))
        elif stack.is_by_test or stack.outside or not (stack.chain or stack.library == "django"):
            schema.changed_by_test.add(table)
        elif verb == "create":
            schema.is_made_by_application = True
            schema.dropped_by_application.discard(table)
        elif verb == "drop" or re.search(r"(?i)\brename\s+to\b", statement):
            schema.dropped_by_application.add(table)
        for missing in schema.missed:
            missing.is_made_later |= verb != "drop" and missing.name in re.findall(r"\w+", statement.lower())

    def sets(self, link: Link, pragma: str) -> None:
        if value := _SETS_FOREIGN_KEYS.search(pragma):
            is_off = value[1].lower() in ("0", "off", "no", "false")
            (self._unchecked.add if is_off else self._unchecked.discard)(link.serial)

    def is_temporary(self, link: Link, statement: str) -> bool:
        """Return whether a change is to the connection's own temporary database."""
        index = _INDEXED.match(start := statement[:200])
        table = index[1].lower() if index else sql.changed_table(start, link.engine)
        return bool(_NAMES_TEMP.match(start)) or (link.serial, table) in self._temporary

    def missing(self, link: Link, error: str) -> Missing | None:
        """Return the table or the column that an error says is not there."""
        table, schema = _NO_TABLE.search(error), self._schema(link)
        if not (found := table or _NO_COLUMN.search(error)):
            return None
        missing = Missing(name := found[1].lower(), "table" if table else "column")
        missing.was_dropped = bool(table) and name in schema.dropped_by_application
        schema.missed = [*schema.missed[-20:], missing]
        return missing

    def is_the_applications(self, link: Link, table: str) -> bool:
        """Return whether the application made this database's tables, and the test left this one alone."""
        schema = self._schema(link)
        return schema.is_made_by_application and table not in schema.changed_by_test

    def children(self, link: Link, parent: str) -> tuple[Child, ...]:
        """Return the tables that declare what a delete from `parent` does, unless a trigger sees to them."""
        if link.engine != "sqlite" or link.serial in self._unchecked:
            return ()
        with contextlib.suppress(Exception):  # Another thread has closed the connection, or a rival locks it.
            keys = link.query(_CHILDREN.format(parent=sql.quote(parent)))
            is_enforced = bool(keys and link.query("PRAGMA foreign_keys")[0][0])
            return tuple(
                Child(table, action, is_enforced, not is_enforced and _has_orphans(link, table, parent))
                for table, action in keys
            )
        return ()

    def _schema(self, link: Link) -> _Schema:
        return self._of[self._databases.of(link).file]


def _has_orphans(link: Link, table: str, parent: str) -> bool:
    check = f"pragma_foreign_key_check({sql.quote(table)})"
    with contextlib.suppress(Exception):  # SQLite refuses to check a key whose parent column is not unique.
        return bool(link.query(f"SELECT 1 FROM {check} WHERE lower(parent) = {sql.quote(parent)} LIMIT 1"))
    return False
