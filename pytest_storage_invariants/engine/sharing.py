"""Decides from a source's text whether its threads or tasks share the connection of a statement."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ..core.blame import Places
from ..core.effects import Overlapped
from ..core.point import Line
from ..core.statement import Statement
from ..core.syntax import Function, last_name
from ..runners.source_files import SourceFiles

_ANY_THREAD = r"check_same_thread\W+False"
_KEEPS_A_SESSION = (
    r"(?m)(?:^|\bself\.)\w+(?::.*)? = (?:await )?"
    r"(?!scoped)(?:\w*[sS]ession(?:Local)?|[\w.]*engine\.connect)\("
)
_LENDS = (
    r"yield \w+\s+finally:\s+(?:await )?\w+\.close\(|with .*(?:connect|[sS]ession)\w*\(.* as \w+:\s+yield"
    r"|\bg\.\w+ = |\blocal\(\)"
)
_MAY_HAVE_THREADS = r"Thread|to_thread|run_in_|Timer|(?i:flask|fastapi|bottle|django|starlette)"
_HANDS_ON = re.compile(r"Thread|Timer|submit|i?map\w*|apply_async|to_thread|run_in_\w+|run_sync|add_task")
_ROUTES = re.compile(r"\w+\.(?:route|get|post|put|patch|delete)\(")
_ONE_WORKER = re.compile(r"Executor\((?:max_workers=)?1\b")


class Sharing:
    def __init__(self, files: SourceFiles, tree: Callable[[str], ast.AST], place: Places) -> None:
        self._files, self._tree, self._place = files, tree, place
        self._text = functools.cache(lambda name: Path(name).read_text(errors="replace"))
        self._says = functools.cache(self._search)

    def is_shared(self, statement: Statement) -> bool:
        opened_at = statement.connection.opened_at
        opener = self._files.role(opened_at[0]) if opened_at else "library"
        makers = (self._files.role(name) for name in statement.connection.made_in)
        if next((role for role in makers if role != "library"), "source") != "source":
            return False
        if statement.stack == "django":
            return self._says(r"inc_thread_sharing\(")
        if statement.stack == "sqlalchemy":
            # A pool that is static only for a database in memory is there for the tests.
            is_static = self._says("StaticPool") and (
                statement.connection.is_on_file or not self._says(" if .*memory")
            )
            return (is_static or self._says(_KEEPS_A_SESSION)) and self._runs_concurrently(
                statement, is_static
            )
        if statement.stack == "aiosqlite":
            return True
        if not opened_at or opener == "library":
            return self._says(r"thread_safe\W+False") and self._says(_ANY_THREAD)
        if statement.stack in ("duckdb", "apsw"):
            return self._runs_concurrently(statement)
        return self._says(_ANY_THREAD, opened_at[0]) or self._is_in_a_coroutine(statement)

    def may_be_lent(self, statement: Statement, call: Overlapped) -> bool:
        """Return whether the connection that a test gave to a call may be meant for one caller alone."""
        if call.is_on_own_thread:
            return False
        if call.is_given_connection:
            is_meant_for_threads = statement.stack != "sqlalchemy" and self._says(_ANY_THREAD)
            return self._says(_LENDS) or not is_meant_for_threads
        scopes = {name for line in statement.chain for name in self._scopes(line)[:-1]}
        opened_at = statement.connection.opened_at
        opens_it = opened_at is not None and not scopes.isdisjoint(self._scopes(opened_at)[:-1])
        is_per_request = not scopes.isdisjoint(self._called_per_request)
        return call.is_given_holder and (is_per_request or (not opens_it and self._says(_LENDS)))

    def _scopes(self, line: Line) -> list[str]:
        """Return the names of the classes and functions around a line, the innermost last."""
        return self._place(line).function.rpartition(":")[2].split(".")

    def _search(self, pattern: str, only_in: str = "") -> bool:
        names = [only_in] if only_in else self._files.every_file()
        return any(re.search(pattern, self._text(name)) for name in names)

    def _runs_concurrently(self, statement: Statement, has_one_connection: bool = False) -> bool:
        if self._is_in_a_coroutine(statement) or (has_one_connection and self._says(_ANY_THREAD)):
            return True
        names = {self._scopes(line)[-1] for line in statement.chain}
        return not names.isdisjoint(self._run_on_threads)

    def _is_in_a_coroutine(self, statement: Statement) -> bool:
        lines = (line for line in statement.chain if self._says("async def", line[0]))
        return any(self._says(rf"async def {re.escape(self._scopes(it)[-1])}\(", it[0]) for it in lines)

    @functools.cached_property
    def _functions(self) -> dict[str, list[Function]]:
        functions: dict[str, list[Function]] = {}
        for name in self._files.every_file() if self._says(_MAY_HAVE_THREADS) else ():
            for node in ast.walk(self._tree(name)):
                if isinstance(node, Function):
                    functions.setdefault(node.name, []).append(node)
        return functions

    @functools.cached_property
    def _run_on_threads(self) -> set[str]:
        """The names of the functions that several threads may be in at once, and of all that those call."""
        return self._called_from([it for name in self._files.every_file() for it in self._entries(name)])

    @functools.cached_property
    def _called_per_request(self) -> set[str]:
        """A class among these names is made anew for each request or each piece of a thread's work."""
        routes = [name for name, nodes in self._functions.items() if any(map(_is_route, nodes))]
        return self._run_on_threads | self._called_from(routes)

    def _called_from(self, due: list[str]) -> set[str]:
        found: set[str] = set()
        while due:
            if (name := due.pop()) not in found:
                found.add(name)
                for node in self._functions.get(name, ()):
                    for call in (it for it in ast.walk(node) if isinstance(it, ast.Call)):
                        due += map(last_name, call.args if last_name(call.func) == "Depends" else [call.func])
        return found

    def _entries(self, filename: str) -> Iterator[str]:
        """Yield the names of a file's request handlers, and of what it hands to threads."""
        if not self._says(_MAY_HAVE_THREADS, filename):
            return
        nodes = list(ast.walk(self._tree(filename)))
        loops = (node for node in nodes if isinstance(node, ast.For | ast.While | ast.ListComp))
        in_loops = {inner for loop in loops for inner in ast.walk(loop)}
        for node in nodes:
            if isinstance(node, ast.FunctionDef):
                is_view = [arg.arg for arg in node.args.args[:1]] == ["request"] and self._says(
                    "django", filename
                )
                is_served = node.name.startswith("do_") and self._says("Threading(HTTP|TCP|MixIn)")
                if is_view or is_served or _is_route(node):
                    yield node.name
            elif isinstance(node, ast.Call) and _HANDS_ON.fullmatch(how := last_name(node.func)):
                is_plain_map = how == "map" and isinstance(node.func, ast.Name)
                if is_plain_map or (how != "Thread" and _ONE_WORKER.search(self._text(filename))):
                    continue
                given = (it for part in (*node.args, *node.keywords) for it in ast.walk(part))
                for name in map(last_name, given):
                    serves = any(
                        isinstance(it, ast.While)
                        for target in self._functions.get(name, ())
                        for it in ast.walk(target)
                    )
                    if how != "Thread" or node in in_loops or not serves:  # One such thread owns its work.
                        yield name


def _is_route(function: Function) -> bool:
    return any(_ROUTES.match(ast.unparse(decorator)) for decorator in function.decorator_list)
