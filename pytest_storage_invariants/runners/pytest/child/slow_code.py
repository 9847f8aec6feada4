"""Tells from names and syntax whether code would sleep, use the network or wait for a process."""

from __future__ import annotations

import ast
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ....core.lock_use import NETWORK, PROCESS, SLEEP
from ....core.syntax import dotted
from ...source_files import parse
from .inputs import NATIVE_READ
from .stacks import Roles

_FUNCTIONS = {
    SLEEP: r"(time|asyncio(\.tasks)?|anyio(\._core\._eventloop)?|trio|gevent(\.hub)?)\.sleep",
    PROCESS: r"(os|posix)\.system"
    r"|(asyncio\.)?subprocess\.(run|call|check_call|check_output|get(status)?output)"
    r"|(asyncio\.)?subprocess\.(Popen\.|Process\.)?(wait|communicate)"
    r"|asyncio\.(subprocess\.)?create_subprocess_\w+\.(wait|communicate)",
    NETWORK: r"(requests|httpx|aiohttp|urllib3)(\._?(api|sessions?|client|adapters))?"
    r"(\.(Session|\w*Client\w*|PoolManager|HTTPAdapter))?"
    r"\.(get|post|put|patch|delete|head|request|send|stream)"
    r"|urllib\.request\.(urlopen|urlretrieve)|http\.client\.(\w+\.)?(request|getresponse)"
    r"|socket\.(create_connection|socket\.(connect|recv))|asyncio\.(streams\.)?open_connection"
    r"|(smtplib|ftplib|imaplib)\.(SMTP|FTP|IMAP4)\w*(\.\w+)?"
    r"|django\.core\.mail\.(send_mail|send_mass_mail|mail_admins|(message\.)?Email\w+\.send)",
}
_CLIENTS = re.compile(
    r"(openai|anthropic|litellm|ollama|cohere|mistralai|groq|google\.(genai|generativeai|cloud)|boto3|botocore"
    r"|huggingface_hub|stripe|twilio|sendgrid|slack_sdk|paramiko)\.(\w+\.)*"
    r"(\w+_download|(a?completion|a?embed|chat|create|generate|invoke|send|upload|download|retrieve)\w*"
    r"|(get|put|delete)_object|connect|exec_command)"
)
"""The calls of well-known services' libraries that go to the service."""
_PATTERNS = {wait: re.compile(pattern) for wait, pattern in _FUNCTIONS.items()}
_DEEPEST = 4
"""How many functions of the project are followed, one calling the next."""


def wait_of_function(name: str) -> str:
    """Return what the library function with this dotted name waits for, or nothing."""
    return next((wait for wait, pattern in _PATTERNS.items() if pattern.fullmatch(name)), "")


def _wait_of_call(name: str) -> str:
    return wait_of_function(name) or (NETWORK if _CLIENTS.fullmatch(name) else "")


class SlowCode:
    """`original_of` gives what a test's stand-in replaced, and any other object back."""

    def __init__(self, roles: Roles, original_of: Callable[[object], object]) -> None:
        self._roles, self._original_of = roles, original_of
        self._followed: dict[CodeType, int] = {}

    def wait_of(self, start: Any, path: Sequence[str], owner: object = None, depth: int = 0) -> str:
        """Return what a call of `start`, or of its attribute at `path`, may wait for. Nothing is run."""
        start = self._original_of(start)
        if isinstance(start, MethodType):
            owner = start.__self__
        while (inner := _wrapped(start)) is not None:
            start = inner
        if wait := _wait_of_call(".".join((_name_of(start), *path))):
            return wait
        if path or isinstance(start, type):
            member = inspect.getattr_static(start, path[0] if path else "__init__", None)
            return "" if member is None else self.wait_of(member, path[1:], start, depth)
        is_own = isinstance(start, FunctionType) and self._roles[start.__code__.co_filename] in _OWN
        if not is_own or depth >= self._followed.get(start.__code__, _DEEPEST):
            return ""
        self._followed[start.__code__] = depth
        return next(filter(None, self._waits_in(start, owner, depth + 1)), "")

    def _waits_in(self, function: FunctionType, owner: object, depth: int) -> Iterator[str]:
        sys.audit(NATIVE_READ, function.__code__.co_filename)
        file = _file(function.__code__.co_filename)
        if not (definition := file.functions.get(function.__code__.co_firstlineno)):
            return
        nodes = list(ast.walk(definition))
        # Beside a handler, a sleep is the back-off of a retry, which an ordinary call does not reach.
        ignored = SLEEP if any(isinstance(node, ast.ExceptHandler) for node in nodes) else ""
        for written in (dotted(node) for node in nodes if isinstance(node, ast.Call)):
            name = file.expand(written)
            first, *path = name.split(".")
            start = owner if first in ("self", "cls") else function.__globals__.get(first)
            start = sys.modules.get(first) if start is None and name != written else start
            wait = _wait_of_call(name) if name != written or first in file.modules else ""
            if not wait and start is not None:
                wait = self.wait_of(start, path, None, depth)
            yield "" if wait == ignored else wait


_OWN = ("source", "project")


class _File:
    """The functions of a file, and what its names were imported or made from."""

    def __init__(self, tree: ast.AST) -> None:
        self.functions: dict[int, ast.AST] = {}
        self.modules: set[str] = set()
        self._origins: dict[str, str] = {}
        for node in ast.walk(tree):
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self.functions[min(part.lineno for part in (node, *node.decorator_list))] = node
                case ast.Import(names):
                    self.modules.update(alias.name.partition(".")[0] for alias in names)
                    self._origins.update({alias.asname: alias.name for alias in names if alias.asname})
                case ast.ImportFrom(module, names, 0):
                    self._origins.update({it.asname or it.name: f"{module}.{it.name}" for it in names})
                case (
                    ast.Assign([target], value)
                    | ast.AnnAssign(target, _, value)
                    | ast.withitem(value, target)
                ) if target and isinstance(value, ast.Call | ast.Await):
                    self._origins.setdefault(dotted(target), dotted(value))

    def expand(self, name: str) -> str:
        """Turn `self.session.post` into `requests.Session.post`."""
        used = {""}
        while True:
            parts = name.split(".")
            starts = (".".join(parts[:length]) for length in (2, 1))
            start = next((it for it in starts if it not in used and self._origins.get(it)), None)
            if start is None:
                return name
            name = self._origins[start] + name.removeprefix(start)
            used.add(start)


@functools.cache
def _file(filename: str) -> _File:
    return _File(parse(filename))


def _wrapped(value: object) -> object:
    if isinstance(value, MethodType | staticmethod | classmethod):
        return value.__func__
    if isinstance(value, functools.partial):
        return value.func
    return inspect.getattr_static(value, "__wrapped__", None)


def _name_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    named = value if isinstance(value, type | FunctionType | type(len)) else type(value)
    return f"{named.__module__}.{named.__qualname__}"
