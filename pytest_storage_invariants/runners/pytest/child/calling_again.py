"""Makes a call again as soon as it has ended, to see what it left behind in the process."""

from __future__ import annotations

from types import FrameType

from ....core.plan import CallAgain
from ....core.recording import Call
from .performer import Performer, Tools
from .replay import Replay


class CallingAgain(Performer):
    def __init__(self, action: CallAgain, tools: Tools) -> None:
        super().__init__(tools)
        self._action = action
        self._replay: Replay | None = None

    def entered(self, name: str, frame: FrameType) -> None:
        if name == self._action.call:
            self._replay = Replay(frame)

    def call_ended(self, name: str) -> bool:
        if name != self._action.call or not (replay := self._replay):
            return False
        self._replay, first = None, self._recording.calls[name]
        is_wanted = first.outcome == "raised" or not self._action.only_if_raised
        if is_wanted and not first.leftovers and replay.is_possible:
            self._disturbance.watch(self._recording.calls.setdefault(CallAgain.NAME, Call()))
            with self._disturbance.hurried():
                replay.call()
        return False
