"""Makes DuckDB export to and import from the files that the redirector wants."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from ...core import sql
from .links import Links

_READERS = re.compile(r"from|read_\w+|\w+_scan|parquet_\w+|sniff_csv").fullmatch
_MAY_NAME_A_FILE = re.compile(r"(?i)\b(?:copy|export|import|read_|sniff_|parquet_)|_scan\b|\bfrom\s*'").search


def redirect(links: Links, statement: str) -> str:
    """Only a name in quotes can be changed. The redirector is told of any other target."""
    if not _MAY_NAME_A_FILE(statement):
        return statement
    verb, depth, before = "", 0, ["", ""]
    pieces, position = [], 0
    for token in sql.matches(statement, "duckdb"):
        word = token[0].lower()
        verb = word if before[-1] in ("", ";") else verb
        is_target = not depth and (verb, before[-1]) in (("copy", "to"), ("export", "database"))
        function = before[-2] if before[-1] == "(" else before[-1]
        is_origin = word[0] == "'" and (_READERS(function) or (verb, function) == ("import", "database"))
        if is_target or is_origin:
            name = sql.unquote(token[0]) if word[0] in "'\"" else None
            if name is None:
                links.redirector.writes_unknown_file()
            elif (wanted := file_to_use(links, name, is_target)) != name:
                pieces += [statement[position : token.start()], sql.quote(wanted)]
                position = token.end()
        depth += (word == "(") - (word == ")")
        before = [before[-1], word]
    return "".join([*pieces, statement[position:]])


def file_to_use(links: Links, name: str, is_written: bool) -> str:
    if not name or "://" in name:
        return name
    path = os.path.abspath(os.path.expanduser(name))
    wanted = links.redirector.file_to_use(path, is_written)
    return name if wanted == path else wanted


def with_file(links: Links, plain: Callable[..., Any], position: int, is_written: bool) -> Callable[..., Any]:
    """Wrap a function of DuckDB whose argument at this position names a file."""

    def function(*args: Any, **kwargs: Any) -> Any:
        given = list(args)
        if given[position:] and isinstance(given[position], str | os.PathLike):
            given[position] = file_to_use(links, os.fspath(given[position]), is_written)
        elif "file_name" in kwargs:
            kwargs["file_name"] = file_to_use(links, os.fspath(kwargs["file_name"]), is_written)
        return plain(*given, **kwargs)

    return function
