"""Observes the system calls of one process and all of its descendants."""

from __future__ import annotations

import contextlib
import enum
import os
import signal
from typing import Protocol

from . import linux
from .calls import Syscall

_STOPPING_SIGNALS = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_AT_A_CALL = signal.SIGTRAP | 0x80


class Action(enum.Enum):
    RUN = enum.auto()
    FOLLOW = enum.auto()
    """Run it, and report its result."""
    HOLD = enum.auto()
    """Keep the thread stopped until `release`, which offers the call again."""


class SyscallListener(Protocol):
    def entered(self, call: Syscall) -> Action | int:
        """What to do with a call that is about to run. A number is given as its result instead."""

    def exited(self, call: Syscall) -> None: ...


class Tracer:
    """Call every method on one thread. If this process ends, the kernel kills all that it traces."""

    def __init__(self, pid: int, listener: SyscallListener) -> None:
        self.threads: set[int] = set()
        self._pid = pid
        self._listener = listener
        self._followed: dict[int, Syscall] = {}
        self._held: list[Syscall] = []
        self._stepping: dict[int, int] = {}

    def start(self) -> None:
        """Raises OSError if the kernel refuses. The process must then install the filter itself."""
        while new := {int(thread) for thread in os.listdir(f"/proc/{self._pid}/task")} - self.threads:
            for thread in new:
                try:
                    linux.seize(thread)
                except OSError:  # Another thread may have ended, or have been traced from its birth.
                    if thread == self._pid:
                        raise
                self.threads.add(thread)

    def stop(self) -> None:
        """Kill every traced process, and wait until they are gone. A filtered one cannot run untraced."""
        for thread in self.threads:
            with contextlib.suppress(ProcessLookupError):
                os.kill(thread, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, linux.WAIT_FOR_ALL)
                if os.WIFSTOPPED(status):  # It was born as the others were killed.
                    os.kill(thread, signal.SIGKILL)
        self.threads.clear()
        self._held.clear()

    def processes(self) -> list[int]:
        found: set[int] = set()
        for thread in self.threads:
            with contextlib.suppress(OSError):
                found.add(linux.process_of(thread))
        return sorted(found)

    def step(self, thread: int, calls: int) -> None:
        """Also report this many of a thread's next calls that the filter lets pass."""
        self._stepping[thread] = calls

    def release(self) -> None:
        held, self._held = self._held, []
        for call in held:
            with contextlib.suppress(ProcessLookupError):
                self._enter(call)

    def handle_next(self) -> bool:
        """Deal with one stopped or ended thread. False if there is none just now."""
        try:
            thread, status = os.waitpid(-1, linux.WAIT_FOR_ALL | os.WNOHANG)
        except ChildProcessError:
            return False
        if thread and os.WIFSTOPPED(status):
            self.threads.add(thread)
            with contextlib.suppress(ProcessLookupError):  # It may be killed at any moment.
                self._handle_stop(thread, os.WSTOPSIG(status), status >> 16)
        elif thread:
            self.threads.discard(thread)
            self._followed.pop(thread, None)
        return bool(thread)

    def _handle_stop(self, thread: int, number: int, event: int) -> None:
        if event == linux.EVENT_SECCOMP or number == _AT_A_CALL:
            self._handle_call(thread, is_filtered=event == linux.EVENT_SECCOMP)
        elif event == linux.EVENT_STOP and number in _STOPPING_SIGNALS:
            linux.ptrace(linux.LISTEN, thread)
        else:
            if event == linux.EVENT_EXEC:  # The process's other threads have ended without a word.
                self.threads = {each for each in self.threads if os.path.exists(f"/proc/{each}")}
            self._resume(thread, 0 if event else number)

    def _handle_call(self, thread: int, is_filtered: bool) -> None:
        is_exit, (first, *arguments) = linux.call_info(thread)
        if is_exit:
            if call := self._followed.pop(thread, None):
                call.result = first
                self._listener.exited(call)
            self._resume(thread)
            return
        call = Syscall(thread, linux.call_names().get(first, ""), tuple(arguments))
        if not is_filtered:
            self._stepping[thread] = self._stepping.get(thread, 1) - 1
        if is_filtered or call.kind == "sleep":
            self._enter(call)
        else:
            self._resume(thread)

    def _enter(self, call: Syscall) -> None:
        action = self._listener.entered(call)
        if action is Action.HOLD:
            self._held.append(call)
            return
        if action is Action.FOLLOW:
            self._followed[call.thread] = call
        elif isinstance(action, int):
            linux.skip_call(call.thread, action)
        self._resume(call.thread)

    def _resume(self, thread: int, signal_number: int = 0) -> None:
        wants_more = thread in self._followed or self._stepping.get(thread, 0) > 0
        linux.ptrace(linux.SYSCALL if wants_more else linux.CONT, thread, 0, signal_number)
