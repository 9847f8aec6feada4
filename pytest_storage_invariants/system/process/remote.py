"""Typed calls of an object that lives in a child process.

Annotate a proxy with the class that the child answers with, imported under TYPE_CHECKING:

    spawner: Spawner = proxy(keeper)
    exit_code = spawner.end(pid)
    request = start(spawner.end, pid)

mypy then checks each call. Arguments are positional, and they and the result are built-in values.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, cast

from ...core.endings import RequestFailed

HARNESS_PATIENCE = 60.0
"""How long to wait for one of the harness's own children, which run none of the application."""

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Peer(Protocol):
    connected: bool
    replies: dict[int, tuple[str, Any]]

    def send(self, operation: str, *arguments: Any) -> int: ...

    def reply(self, number: int, timeout: float) -> Any: ...


class _Proxy:
    def __init__(self, process: _Peer, timeout: float, failure: str, path: str = "") -> None:
        self._process, self._timeout, self._failure, self._path = process, timeout, failure, path

    def __getattr__(self, name: str) -> _Proxy:
        return _Proxy(self._process, self._timeout, self._failure, f"{self._path}.{name}".lstrip("."))

    def __call__(self, *arguments: Any) -> Any:
        return Request(self, arguments).result()


class Request(Generic[_Result]):
    """A call that has been sent."""

    def __init__(self, method: _Proxy, arguments: tuple[Any, ...]) -> None:
        self._method = method
        self._number = method._process.send(method._path, *arguments)

    @property
    def is_answered(self) -> bool:
        return self._number in self._method._process.replies

    def result(self) -> _Result:
        """Wait for it, once. Raises RequestFailed if it raised, and Gone or ChildDied if none comes."""
        try:
            return cast(_Result, self._method._process.reply(self._number, self._method._timeout))
        except RequestFailed as error:
            raise RequestFailed(self._method._failure + error.reason, error.error_type) from None


def proxy(process: _Peer, timeout: float = HARNESS_PATIENCE, *, failure: str = "") -> Any:
    """Stands for the object with which a process answers. `failure` goes before the text of any error."""
    return _Proxy(process, timeout, failure)


def start(
    method: Callable[_Arguments, _Result], *arguments: _Arguments.args, **_none: _Arguments.kwargs
) -> Request[_Result]:
    """Call a proxy's method without waiting for the answer."""
    return Request(cast(_Proxy, method), arguments)


def if_connected(
    method: Callable[_Arguments, object], *arguments: _Arguments.args, **named: _Arguments.kwargs
) -> None:
    """Call a proxy's method, unless its process has ended."""
    if cast(_Proxy, method)._process.connected:
        method(*arguments, **named)
