"""Rewrites ATTACH statements, so that each opens the file that the redirector wants."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ...core import sql
from .links import FILE_TYPES, Links

Query = Callable[[str], list[Any]]
"""Runs a SELECT with the parameters that came with the script."""

_IS_READ_ONLY = re.compile(r"(?i)\bread_only\s*(?:(?:true|1)\s*)?[,)]").search
_IS_NO_FILE = re.compile(rf"""(?i)[(,]\s*type\s+['"]?(?!(?:{FILE_TYPES})\b)\w""").search


def redirect(links: Links, script: str, engine: str, query: Query) -> str:
    if "attach" not in script.lower():
        return script
    statements = sql.split(script, engine)
    for number, statement in enumerate(statements):
        span = sql.attached_name(statement, engine)
        if span is None or (engine == "duckdb" and _IS_NO_FILE(statement, span[1])):
            continue
        before, written, after = statement[: span[0]], statement[span[0] : span[1]], statement[span[1] :]
        rest = "".join([*statements[:number], before]), "".join([after, *statements[number + 1 :]])
        name = sql.unquote(written) or _evaluate(written, *rest, engine, query)
        wanted = links.name_to_open(name, engine, bool(_IS_READ_ONLY(after)))
        if wanted != name:
            statements[number] = f"{before} {_in_place_of(written, name, wanted, engine)}{after}"
    return "".join(statements)


def _in_place_of(written: str, name: str, wanted: str, engine: str) -> str:
    """An expression stays in the statement: it uses up its parameters, and may give another name there."""
    takes_a_text = engine == "duckdb" and not sql.parameters(written, engine)  # DuckDB 1 takes nothing else.
    if takes_a_text or sql.unquote(written):
        return sql.quote(wanted)
    return f"coalesce(nullif({written}, {sql.quote(name)}), {sql.quote(wanted)})"


def _evaluate(expression: str, before: str, after: str, engine: str, query: Query) -> str:
    """The text that a computed name gives, if any. The other parameters are selected only to use them up."""
    earlier = sql.parameters(before, engine)
    try:
        (row,) = query(f"SELECT {', '.join([*earlier, expression, *sql.parameters(after, engine)])}")
    except Exception:  # If the name is wrong, the ATTACH itself gives the application the error.
        return ""
    name = row[len(earlier)]
    return name if isinstance(name, str) else ""
