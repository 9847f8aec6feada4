"""Splits and classifies SQL text without parsing it. Every function takes time linear in the text."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

# Each alternative either matches at once or runs to its closing mark or to the end, so none backtracks.
_COMMON = r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*(?:''[^']*)*(?:'|\Z)|"[^"]*(?:""[^"]*)*(?:"|\Z)"""
_QUOTED = {
    "sqlite": rf"{_COMMON}|`[^`]*(?:`|\Z)|\[[^\]]*(?:\]|\Z)",
    "duckdb": rf"(?<!\w)[eE]'(?:[^'\\]|\\.?)*(?:'|\Z)|{_COMMON}"
    r"|(?<![\w$])\$(?P<tag>[^\W\d]\w{0,63}|)\$.*?(?:\$(?P=tag)\$|\Z)",
}
_ROW_VERBS = frozenset(("insert", "update", "delete", "replace", "merge", "truncate", "copy"))
_SCHEMA_VERBS = frozenset(("create", "drop", "alter"))
_CHECKPOINTS = frozenset(("checkpoint", "wal_checkpoint", "force_checkpoint"))
_BEFORE_A_NAME = frozenset(
    ("or", "replace", "ignore", "abort", "fail", "rollback", "into", "from", "table", "if", "not", "exists")
)
_BEFORE_A_FILE = frozenset(("attach", "database", "if", "not", "exists", "or", "replace"))
_TAKES_BRACKETS = re.compile(r"\w+|\|").fullmatch
_LEADING_WORD = re.compile(r"\s*([A-Za-z]+)\b").match


def split(sql: str, engine: str) -> list[str]:
    """The statements of a script, each with its semicolon. Joined, they give the script back."""
    if ";" not in sql:
        return [sql]
    ends = [mark.end() for mark in re.finditer(f"(?s){_QUOTED[engine]}|;", sql) if mark[0] == ";"]
    statements: list[list[str]] = []
    in_trigger = False
    for start, end in itertools.pairwise([0, *ends, len(sql)]):
        piece = sql[start:end]
        words = [word for word in _first_tokens(piece, engine, 3) if word != ";"]
        if statements and (in_trigger or not words):
            statements[-1].append(piece)
            in_trigger = in_trigger and words != ["end"]
        else:
            statements.append([piece])
            named = [word for word in words if word not in ("temp", "temporary")]
            in_trigger = engine == "sqlite" and named[:2] == ["create", "trigger"]
    return ["".join(pieces) for pieces in statements]


def verb(statement: str, engine: str) -> str:
    """The word that says what one statement does, in lower case. A WITH clause is looked through."""
    plain = _LEADING_WORD(statement)
    first = plain[1].lower() if plain else "".join(_first_tokens(statement, engine, 1))
    return first if first != "with" else next(_tokens_from_verb(statement, engine), "select")


def changes_rows(statement: str, engine: str) -> bool:
    action = verb(statement, engine)
    if action == "copy":  # COPY ... TO exports a table or a query.
        direction = (token for token in _tokens(statement, engine) if token in ("from", "to"))
        return _first_tokens(statement, engine, 2)[1:] != ["("] and next(direction, "") == "from"
    return action in _ROW_VERBS


def changes_schema(statement: str, engine: str) -> bool:
    return verb(statement, engine) in _SCHEMA_VERBS


def changes_data(statement: str, engine: str) -> bool:
    return changes_rows(statement, engine) or changes_schema(statement, engine)


def is_conditional(statement: str, engine: str) -> bool:
    """Whether a change of the schema says IF EXISTS or IF NOT EXISTS."""
    return "exists" in _first_tokens(statement, engine, 6)


def changed_table(statement: str, engine: str) -> str:
    """The table that a change names, without its schema and quotes. A guess, which is the same each time."""
    tokens = (
        token.strip("\"'`[]") for token in itertools.islice(_tokens_from_verb(statement, engine), 1, 11)
    )
    names = [token for token in tokens if token not in _BEFORE_A_NAME]
    return names[2] if names[1:2] == ["."] and len(names) > 2 else "".join(names[:1]).replace("(", "a table")


def savepoint(statement: str, engine: str) -> str:
    """The name in a SAVEPOINT or ROLLBACK TO statement, without its quotes. Nothing for a plain ROLLBACK."""
    tokens = [token for token in _first_tokens(statement, engine, 5) if token != ";"]
    return tokens[-1].strip("\"'`[]") if {"savepoint", "to"} & set(tokens) else ""


def takes_write_lock(statement: str) -> bool:
    """Whether it is SQLite's BEGIN IMMEDIATE or BEGIN EXCLUSIVE."""
    return _first_tokens(statement, "sqlite", 2) in (["begin", "immediate"], ["begin", "exclusive"])


def is_commit(statement: str, engine: str) -> bool:
    return verb(statement, engine) in ("commit", "end")


def is_checkpoint(statement: str, engine: str) -> bool:
    if verb(statement, engine) not in ("pragma", "call", "from", "force", "select", *_CHECKPOINTS):
        return False
    if "checkpoint" not in statement.lower():
        return False
    tokens = [token.strip('"`[]') for token in _first_tokens(statement, engine, 6)]
    if tokens[0] in ("select", "from"):  # A table may be called `checkpoint`; the function has brackets.
        return any(name in _CHECKPOINTS and after == "(" for name, after in itertools.pairwise(tokens))
    return not _CHECKPOINTS.isdisjoint(itertools.takewhile("(".__ne__, tokens))


def excerpt(statement: str) -> str:
    """The start of a statement for a verdict to quote, without the comments before it."""
    start = next((token.start() for token in _matches(statement, "sqlite")), 0)
    return statement[start : start + 200]


def attached_name(statement: str, engine: str) -> tuple[int, int] | None:
    """Where the expression that names the file begins and ends, if this is an ATTACH statement."""
    if verb(statement, engine) != "attach":
        return None
    name: list[re.Match[str]] = []
    depth = 0
    for token in itertools.dropwhile(lambda t: t[0].lower() in _BEFORE_A_FILE, _matches(statement, engine)):
        opens_options = token[0] == "(" and name and not _TAKES_BRACKETS(name[-1][0])
        if not depth and (opens_options or token[0].lower() in ("as", ";")):
            break
        depth += (token[0] == "(") - (token[0] == ")")
        name.append(token)
    return (name[0].start(), name[-1].end()) if name else None


def parameters(sql: str, engine: str) -> list[str]:
    """The placeholders in the text, as they are written."""
    marks = tuple("?$:@" if engine == "sqlite" else "?$")
    return [token[0] for token in _matches(sql, engine) if token[0].startswith(marks) and token[0][-1] != "$"]


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def unquote(expression: str) -> str | None:
    """The text of an expression that is one word or one quoted text. None for any other."""
    mark, inside = expression[0], expression[1:-1]
    if mark in "'\"" and expression[1:].endswith(mark) and mark not in inside.replace(mark * 2, ""):
        return inside.replace(mark * 2, mark)
    return expression if expression.isidentifier() else None


def _matches(sql: str, engine: str) -> Iterator[re.Match[str]]:
    every = re.finditer(rf"(?s){_QUOTED[engine]}|[?$:@\w][\w$]*|\S", sql)
    return (token for token in every if not token[0].startswith(("--", "/*")))


def _tokens(sql: str, engine: str) -> Iterator[str]:
    return (token[0].lower() for token in _matches(sql, engine))


def _first_tokens(sql: str, engine: str, count: int) -> list[str]:
    return list(itertools.islice(_tokens(sql, engine), count))


def _tokens_from_verb(statement: str, engine: str) -> Iterator[str]:
    """The tokens after any WITH clause. A query that has such a clause gives none."""
    tokens = _tokens(statement, engine)
    before, token = "", next(tokens, "")
    if token != "with":
        return itertools.chain([token], tokens)
    for after in tokens:
        if token in _ROW_VERBS and before in ("(", ")") and after not in ("(", ")", ","):
            return itertools.chain([token, after], tokens)
        before, token = token, after
    return tokens
