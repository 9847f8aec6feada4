"""Carries calls from a test's process to the `Rivals` of its runner."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ....system.process import native
from ....system.process.remote import proxy
from ....system.process.wire import Channel
from ..messages import FOR_THE_RIVALS, pack, unpack

if TYPE_CHECKING:
    from ..rivals import Rivals


class _Line:
    connected = True

    def __init__(self, channel: Channel) -> None:
        self.replies: dict[int, Any] = {}
        self._channel, self._turn = channel, native.allocate_lock()

    def send(self, operation: str, *arguments: Any) -> int:
        with self._turn:
            self._channel.note(FOR_THE_RIVALS, pack((operation, arguments)))
            number, _, (answer,) = self._channel.receive()
            self.replies[number] = unpack(answer)
        return int(number)

    def reply(self, number: int, timeout: float) -> Any:
        return self.replies.pop(number)


def rivals_behind(channel: Channel) -> Rivals:
    rivals: Rivals = proxy(_Line(channel))
    return rivals
