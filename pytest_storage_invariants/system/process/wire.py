"""Messages between the harness and its children: built-in values, framed by their length.

A request is `(number, operation, arguments)`. A child sends `("reply", number, value)`,
`("error", number, (text, exception class))`, or at any time `("note", topic, value)`.
`remote` makes typed requests.
"""

from __future__ import annotations

import marshal
import operator
import socket
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .native import allocate_lock

_HEADER = 4
_Value = TypeVar("_Value")


class Topic(Generic[_Value]):
    """A kind of note, with the type of its values."""

    def __init__(self, name: str) -> None:
        self.name = name


class _Later:
    def __init__(self, begin: Callable[[int], object]) -> None:
        self.begin = begin


def later(begin: Callable[[int], object]) -> Any:
    """A handler returns this to reply later by itself. `begin` is given the request's number."""
    return _Later(begin)


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._sending = allocate_lock()

    def send(self, *message: Any) -> None:
        body = marshal.dumps(message)
        with self._sending:
            self.socket.sendall(len(body).to_bytes(_HEADER, "big") + body)

    def note(self, topic: Topic[_Value], value: _Value) -> None:
        self.send("note", topic.name, value)

    def receive(self) -> Any:
        """The next message, or None once the other end has gone."""
        try:
            return marshal.loads(self._read(int.from_bytes(self._read(_HEADER), "big")))
        except (EOFError, OSError):
            return None

    def answer(self, handler: object, request: Any) -> None:
        """Reply to a request with the handler's method of that name, which may be dotted."""
        number, operation, arguments = request
        try:
            value = operator.attrgetter(operation)(handler)(*arguments)
        except Exception as error:
            self.send("error", number, (f"{type(error).__name__}: {error}", type(error).__name__))
        else:
            if isinstance(value, _Later):
                value.begin(number)
            else:
                self.send("reply", number, value)

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            piece = self.socket.recv(size - len(data))
            if not piece:
                raise EOFError
            data += piece
        return bytes(data)
