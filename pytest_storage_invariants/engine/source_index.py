"""What the syntax of a source's files says of their lines and functions."""

from __future__ import annotations

import ast
import bisect
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..core.blame import Place
from ..core.effects import Overlapped
from ..core.point import Chain, Line
from ..core.statement import Connection, Statement
from ..core.syntax import Function, last_name
from ..runners.source_files import SourceFiles, parse
from .memory_literals import openings
from .names import Names
from .sharing import Sharing
from .writers import RUNS_SQL, Writer, find_writers

_TRANSACTIONS = re.compile(r"(?i)\b(commit|rollback|begin|savepoint)\b")
_DRIVERS_ERROR = re.compile(r"Exception|Operational|Database|DBAPI|SQLAlchemy|\bError\b")
_NAMES_A_MISSING_PART = re.compile(r"(?i)no such|no column|not exist|CatalogException")
_NOT_DATA = re.compile(r"self|cls|db|con\w*|cur\w*|session|engine|path")
_NAMES_A_DATABASE = re.compile(
    r"(?:(?:Sqlite|APSW)\w*Database|create_(?:async_)?engine|\bSQLAlchemy|aiosqlite\.connect)\(|\bDATABASES\s*="
)


class SourceIndex:
    def __init__(self, files: SourceFiles) -> None:
        self.files = files
        self.place = functools.cache(self._place)
        self._tree = functools.cache(parse)
        self.sharing = Sharing(files, self._tree, self.place)

    def _place(self, line: Line) -> Place:
        filename, number = line
        around = list(_around(self._tree(filename), number))
        scopes = [node for node in around if isinstance(node, Function | ast.ClassDef)]
        functions = [node for node in scopes if isinstance(node, Function)]
        inside = around[around.index(functions[-1]) :] if functions else around
        given = {arg.arg for each in functions for arg in ast.walk(each.args) if isinstance(arg, ast.arg)}
        own = next((node for node in reversed(inside) if isinstance(node, ast.stmt)), None)
        calls = [node for node in (ast.walk(own) if own else ()) if isinstance(node, ast.Call)]
        calls = [call for call in calls if call.lineno <= number <= (call.end_lineno or 0)]
        shown = self.files.shown(filename)
        return Place(
            function=f"{shown}:{'.'.join(node.name for node in scopes) or '<module>'}",
            where=f"{shown}:{number}",
            relays=any(_relays(call, given) for call in calls),
            wraps=any(_name(call.func) in given - {"cls", "self"} for call in calls),
            is_guarded=any(isinstance(node, ast.Try | ast.With | ast.AsyncWith) for node in inside)
            or bool(functions and _ends_transactions(functions[-1])),
            catches=any(_catches(node, number) for node in inside),
            handler=next((_handler(node) for node in reversed(inside) if _catches(node, number)), 0),
            returns=isinstance(own, ast.Return),
            drops_result=isinstance(own, ast.Expr),
            commits_later=bool(functions) and _last_commit(functions[-1]) > number,
            expects_missing=any(_expects_missing(node) for node in inside if isinstance(node, ast.Try)),
            retries_for_ever=_retries_for_ever(inside, number),
            takes_data=any(not _NOT_DATA.fullmatch(name) for name in given),
        )

    def role(self, line: Line) -> str:
        return self.files.role(line[0])

    def writers(self, seen: Iterable[tuple[str, str]]) -> list[Writer]:
        """Return the lines that may change rows. `seen` has the functions that did, each with a summary."""
        trees = {(name, self.files.shown(name)): self._tree(name) for name in self.files.every_file()}
        return find_writers(Names(trees), seen)

    def catching_functions(self) -> set[str]:
        """These can be sites with no statement under them, as a context manager can."""
        return {
            self.place((filename, node.lineno)).function
            for filename in self.files.every_file()
            for node in ast.walk(self._tree(filename))
            if isinstance(node, ast.Try | ast.With)
        }

    def chooses_memory(self, connection: Connection, chain: Chain) -> bool:
        """Return whether the source spells out that a database, used from `chain`, is in memory."""
        for filename, number in connection.opened_by:
            if any(it.is_in_memory and number in it.lines for it in openings(self._tree(filename))):
                return True
        if connection.opened_at and self.role(connection.opened_at) != "library":
            return False
        deferred = [it for name, _ in chain for it in openings(self._tree(name)) if it.is_deferred]
        return bool(deferred) and all(opening.is_in_memory for opening in deferred)

    def mentions(self, pattern: str) -> bool:
        """Return whether the source, or an SQL file beside it, has a match in any letter case."""
        return any(map(re.compile(pattern, re.IGNORECASE).search, self._texts))

    @functools.cached_property
    def _texts(self) -> list[str]:
        paths = set(map(Path, self.files.every_file()))
        for folder in {path.parent for path in paths}:
            paths.update(folder.glob("*.sql"), folder.glob("*/*.sql"))
        return [path.read_text(errors="replace") for path in paths if path.is_file()]

    def may_be_lent(self, statement: Statement, call: Overlapped) -> bool:
        return self.sharing.may_be_lent(statement, call)

    def names_a_database(self, chain: Chain) -> bool:
        """Whether these files, or any that they import, configure a database for a library to open."""
        imports = " ".join(_imports(filename) for filename, _ in chain)
        for path, is_for_django in self._configuring:
            is_package = path.stem == "__init__" and any(
                Path(name).is_relative_to(path.parent) for name, _ in chain
            )
            is_used = (
                is_package
                or any(path == Path(name) for name, _ in chain)
                or re.search(rf"\b{re.escape(path.stem)}\b", imports)
            )
            if is_for_django or is_used:
                return True
        return False

    @functools.cached_property
    def _configuring(self) -> list[tuple[Path, bool]]:
        found = (
            (path, _NAMES_A_DATABASE.search(path.read_text(errors="replace")))
            for path in map(Path, self.files.every_file())
        )
        return [(path, match[0].startswith("DATABASES")) for path, match in found if match]


@functools.lru_cache(maxsize=1024)
def _imports(filename: str) -> str:
    return " ".join(re.findall(r"(?m)^\s*(?:from|import) .*", Path(filename).read_text(errors="replace")))


def _around(node: ast.AST, number: int) -> Iterator[ast.AST]:
    """The statements that hold a line, an outer one before those inside it."""
    children = _statements_in(node)
    index = bisect.bisect_left(children, number, key=lambda child: child.end_lineno or 0)
    while index < len(children) and children[index].lineno <= number:
        yield children[index]
        yield from _around(children[index], number)
        index += 1


@functools.lru_cache(maxsize=1024)
def _statements_in(node: ast.AST) -> list[ast.stmt | ast.ExceptHandler]:
    children = [*ast.iter_child_nodes(node), *(it for case in getattr(node, "cases", ()) for it in case.body)]
    return [child for child in children if isinstance(child, ast.stmt | ast.ExceptHandler)]


def _name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def _relays(call: ast.Call, given: set[str]) -> bool:
    first = call.args[0] if call.args else None
    first = first.value if isinstance(first, ast.Starred) else first
    return first is not None and _name(first) in given and bool(RUNS_SQL.search(last_name(call.func)))


@functools.lru_cache(maxsize=256)
def _ends_transactions(function: ast.AST) -> bool:
    words = (getattr(node, "attr", None) or getattr(node, "value", None) for node in ast.walk(function))
    return any(isinstance(word, str) and _TRANSACTIONS.match(word.strip("_ ")) for word in words)


@functools.lru_cache(maxsize=256)
def _last_commit(function: ast.AST) -> int:
    calls = (node for node in ast.walk(function) if isinstance(node, ast.Call))
    return max((call.lineno for call in calls if "commit" in last_name(call.func).lower()), default=0)


@functools.lru_cache(maxsize=256)
def _expects_missing(block: ast.Try) -> bool:
    return any(_NAMES_A_MISSING_PART.search(ast.unparse(handler)) for handler in block.handlers)


def _catches(node: ast.AST, number: int) -> bool:
    if isinstance(node, ast.Try) and number <= (node.body[-1].end_lineno or 0):
        return not all(map(_always_raises, node.handlers))
    return isinstance(node, ast.With) and any("suppress" in ast.unparse(item) for item in node.items)


def _handler(node: ast.AST) -> int:
    """Return the line of the `except` that is likeliest to catch a driver's error, or of a `suppress`."""
    assert isinstance(node, ast.Try | ast.With)
    quiet = [handler for handler in getattr(node, "handlers", ()) if not _always_raises(handler)]
    broad = [it for it in quiet if it.type is None or _DRIVERS_ERROR.search(ast.unparse(it.type))]
    return int((broad or quiet or [node])[0].lineno)


def _retries_for_ever(around: list[ast.AST], number: int) -> bool:
    catching = [node for node in around if _catches(node, number)]
    loops = [
        node for node in around if isinstance(node, ast.While) and ast.unparse(node.test) in ("True", "1")
    ]
    if not (loops and catching and all(isinstance(node, ast.Try) for node in catching)):
        return False
    # What the loop does after an error: its handlers, and all but the `try` block and its `else`.
    loop, block = loops[-1], catching[0]
    assert isinstance(block, ast.Try)
    after_an_error = [*block.handlers, *(node for node in loop.body if node is not block)]
    exits = (
        node for part in after_an_error for node in ast.walk(part) if isinstance(node, ast.Return | ast.Break)
    )
    return catching == [block] and block in loop.body and not any(exits)


def _always_raises(handler: ast.ExceptHandler) -> bool:
    leaves = any(isinstance(node, ast.Return | ast.Continue | ast.Break) for node in ast.walk(handler))
    return isinstance(handler.body[-1], ast.Raise) and not leaves
