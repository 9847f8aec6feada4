"""The tracer's process. It ends when the harness hangs up, and the kernel then kills all that it traces."""

from __future__ import annotations

import os
import select
import signal

from ..process.wire import Channel
from .monitor import SyscallMonitor

_EVENTS_BETWEEN_REQUESTS = 50


def main(channel: Channel) -> None:
    monitor = SyscallMonitor(channel)
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    channel.answer(monitor, channel.receive())  # The first request attaches it.
    if not hasattr(monitor, "tracer"):
        return
    waiting = select.poll()
    waiting.register(woken, select.POLLIN)
    waiting.register(channel.socket, select.POLLIN)
    while True:
        is_busy = all(monitor.tracer.handle_next() for _ in range(_EVENTS_BETWEEN_REQUESTS))
        for descriptor, _ in waiting.poll(0 if is_busy else None):
            if descriptor == woken:
                os.read(woken, 4096)
            elif (request := channel.receive()) is not None:
                channel.answer(monitor, request)
            else:
                return
