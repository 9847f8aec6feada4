"""Splits and classifies SQL text without parsing it. Every function takes time linear in the text."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from typing import TypeVar

# Each alternative either matches at once or runs to its closing mark or to the end, so none backtracks.
_COMMON = r"""--[^\n]*|/\*|'[^']*(?:''[^']*)*(?:'|\Z)|"[^"]*(?:""[^"]*)*(?:"|\Z)"""
_QUOTED = {
    "sqlite": rf"{_COMMON}|`[^`]*(?:`|\Z)|\[[^\]]*(?:\]|\Z)",
    "duckdb": rf"(?<!\w)[eE]'(?:[^'\\]|\\.?)*(?:'|\Z)|{_COMMON}"
    r"|(?<![\w$])\$(?P<tag>[^\W\d]\w{0,63}|)\$.*?(?:\$(?P=tag)\$|\Z)",
}
_COMMENT_MARK = {"sqlite": re.compile(r"\*/").search, "duckdb": re.compile(r"/\*|\*/").search}
_ROW_VERBS = frozenset(("insert", "update", "delete", "replace", "merge", "truncate", "copy"))
_SCHEMA_VERBS = frozenset(("create", "drop", "alter"))
_CHECKPOINTS = frozenset(("checkpoint", "wal_checkpoint", "force_checkpoint"))
_BEFORE_A_NAME = frozenset(
    ("or", "replace", "ignore", "abort", "fail", "rollback", "into", "from", "table", "if", "not", "exists")
)
_BEFORE_A_FILE = frozenset(("attach", "database", "if", "not", "exists", "or", "replace"))
_TAKES_BRACKETS = re.compile(r"\w+|\|").fullmatch
_LEADING_WORD = re.compile(r"\s*([A-Za-z]+)\b").match
_LONGEST_REMEMBERED = 2000
_Answer = TypeVar("_Answer")


def remembered(ask: Callable[[str, str], _Answer]) -> Callable[[str, str], _Answer]:
    """Cache a function of a statement and an engine. A long statement seldom comes again."""
    cached = functools.lru_cache(maxsize=4096)(ask)

    @functools.wraps(ask)
    def answer(statement: str, engine: str) -> _Answer:
        return (cached if len(statement) <= _LONGEST_REMEMBERED else ask)(statement, engine)

    return answer


def split(sql: str, engine: str) -> list[str]:
    """The statements of a script, each with its semicolon. Joined, they give the script back."""
    if ";" not in sql:
        return [sql]
    ends = [mark.end() for mark in _scan(sql, engine, ";") if mark[0] == ";"]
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


def sets_version(statement: str, engine: str) -> bool:
    is_pragma = verb(statement, engine) == "pragma"
    return is_pragma and bool(re.search(r"(?i)\buser_version\s*[=(]", statement[:200]))


def changes_data(statement: str, engine: str) -> bool:
    return changes_rows(statement, engine) or changes_schema(statement, engine)


def is_conditional(statement: str, engine: str) -> bool:
    """Whether a change of the schema says IF EXISTS or IF NOT EXISTS."""
    return "exists" in _first_tokens(statement, engine, 6)


@remembered
def changed_table(statement: str, engine: str) -> str:
    """The table that a change names, without its schema and quotes. A guess, which is the same each time."""
    tokens = (
        token.strip("\"'`[]") for token in itertools.islice(_tokens_from_verb(statement, engine), 1, 11)
    )
    names = [token for token in tokens if token not in _BEFORE_A_NAME]
    return names[2] if names[1:2] == ["."] and len(names) > 2 else "".join(names[:1]).replace("(", "a table")


@remembered
def stable_table(statement: str, engine: str) -> str:
    """As `changed_table`, with `#` for any part of the name that may be random."""
    return without_random_parts(changed_table(statement, engine))


def without_random_parts(name: str) -> str:
    return re.sub(r"[0-9a-f]{16,}|(?<![a-z0-9])(?:(?=[a-f]*\d)[0-9a-f]{6,}|\d{4,})(?![a-z])", "#", name)


def tables_read(statement: str) -> tuple[str, ...]:
    """The name after each FROM and JOIN, in lower case. A guess, as `changed_table` is."""
    return tuple(re.findall(r"""\b(?:from|join)\s+(?:\w+\.)?["`\[]?(\w+)""", statement.lower()))


@remembered
def summary(statement: str, engine: str) -> str:
    """Its verb and its table."""
    return f"{verb(statement, engine).upper()} {stable_table(statement, engine)}".strip()


@remembered
def savepoint(statement: str, engine: str) -> str:
    """The name in a SAVEPOINT, RELEASE or ROLLBACK TO, without its quotes. Nothing for any other."""
    tokens = [token for token in _first_tokens(statement, engine, 5) if token != ";"]
    return tokens[-1].strip("\"'`[]") if {"savepoint", "to", "release"} & set(tokens) else ""


def takes_write_lock(statement: str) -> bool:
    """Whether it is SQLite's BEGIN IMMEDIATE or BEGIN EXCLUSIVE."""
    return _first_tokens(statement, "sqlite", 2) in (["begin", "immediate"], ["begin", "exclusive"])


def is_commit(statement: str, engine: str) -> bool:
    return verb(statement, engine) in ("commit", "end")


def may_commit(statement: str) -> bool:
    """On SQLite, releasing the savepoint that began a transaction commits it."""
    return verb(statement, "sqlite") in ("commit", "end", "release")


def analyzed(statement: str) -> str:
    """The statement that DuckDB's EXPLAIN ANALYZE runs. Any other is given back."""
    if verb(statement, "duckdb") != "explain":
        return statement
    _, *tokens = itertools.islice(matches(statement, "duckdb"), 20)
    words = [token[0].lower() for token in tokens]
    last = words.index(")") if words[:1] == ["("] and ")" in words else 0
    return (
        statement[tokens[last].end() :].lstrip()
        if {"analyze", "analyse"} & {*words[: last + 1]}
        else statement
    )


def prepared_name(statement: str) -> str:
    """The name in DuckDB's EXECUTE, in lower case. Nothing for any other statement."""
    return (
        "".join(_first_tokens(statement, "duckdb", 2)[1:]).strip('"')
        if verb(statement, "duckdb") == "execute"
        else ""
    )


def is_checkpoint(statement: str, engine: str) -> bool:
    if verb(statement, engine) not in ("pragma", "call", "from", "force", "select", *_CHECKPOINTS):
        return False
    if "checkpoint" not in statement.lower():
        return False
    tokens = [token.strip('"`[]') for token in _first_tokens(statement, engine, 6)]
    if tokens[0] in ("select", "from"):  # A table may be called `checkpoint`; the function has brackets.
        return any(name in _CHECKPOINTS and after == "(" for name, after in itertools.pairwise(tokens))
    return not _CHECKPOINTS.isdisjoint(itertools.takewhile("(".__ne__, tokens))


def is_backup(statement: str, engine: str) -> bool:
    """Return whether it is VACUUM INTO, EXPORT DATABASE or COPY FROM DATABASE."""
    if verb(statement, engine) not in ("vacuum", "export", "copy"):
        return False
    first, *rest = _first_tokens(statement, engine, 3)
    return "into" in rest if first == "vacuum" else first == "export" or rest == ["from", "database"]


def excerpt(statement: str) -> str:
    """The start of a statement for a verdict to quote, without the comments before it."""
    if statement[:1].isalpha():
        return statement[:200]
    start = next((token.start() for token in matches(statement, "sqlite")), 0)
    return statement[start : start + 200]


def attached_name(statement: str, engine: str) -> tuple[int, int] | None:
    """Where the expression that names the file begins and ends, if this is an ATTACH statement."""
    if verb(statement, engine) != "attach":
        return None
    name: list[re.Match[str]] = []
    depth = 0
    for token in itertools.dropwhile(lambda t: t[0].lower() in _BEFORE_A_FILE, matches(statement, engine)):
        opens_options = token[0] == "(" and name and not _TAKES_BRACKETS(name[-1][0])
        if not depth and (opens_options or token[0].lower() in ("as", ";")):
            break
        depth += (token[0] == "(") - (token[0] == ")")
        name.append(token)
    return (name[0].start(), name[-1].end()) if name else None


def parameters(sql: str, engine: str) -> list[str]:
    """The placeholders in the text, as they are written."""
    return [token[0] for token in _placeholders(sql, engine)]


def with_nulls(statement: str) -> str:
    """With NULL for each placeholder, which is what SQLite takes an unbound one for."""
    tokens = [] if changes_schema(statement, "sqlite") else _placeholders(statement, "sqlite")
    edges = [0, *(edge for token in tokens for edge in token.span()), len(statement)]
    return " NULL ".join(statement[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _placeholders(sql: str, engine: str) -> list[re.Match[str]]:
    marks = tuple("?$:@" if engine == "sqlite" else "?$")
    return [token for token in matches(sql, engine) if token[0].startswith(marks) and token[0][-1] != "$"]


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def unquote(expression: str) -> str | None:
    """The text of an expression that is one word or one quoted text. None for any other."""
    mark, inside = expression[0], expression[1:-1]
    if mark in "'\"" and expression[1:].endswith(mark) and mark not in inside.replace(mark * 2, ""):
        return inside.replace(mark * 2, mark)
    return expression if expression.isidentifier() else None


def matches(sql: str, engine: str) -> Iterator[re.Match[str]]:
    return _scan(sql, engine, r"[?$:@\w][\w$]*|\S")


@functools.cache
def _pattern(engine: str, others: str) -> re.Pattern[str]:
    return re.compile(f"(?s){_QUOTED[engine]}|{others}")


def _scan(sql: str, engine: str, others: str) -> Iterator[re.Match[str]]:
    """Each quoted text and each match of `others`, outside comments. DuckDB's comments nest."""
    search, position = _pattern(engine, others).search, 0
    while token := search(sql, position):
        position, depth = token.end(), int(token[0] == "/*")
        if not (depth or token[0].startswith("--")):
            yield token
        while depth:
            if not (mark := _COMMENT_MARK[engine](sql, position)):
                return
            position, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)


def _tokens(sql: str, engine: str) -> Iterator[str]:
    return (token[0].lower() for token in matches(sql, engine))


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
