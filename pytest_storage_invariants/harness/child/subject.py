"""The subject's process: the adapter on the main thread, and a control thread that answers the harness."""

from __future__ import annotations

import faulthandler
import os
import resource
import signal
import sys
from socket import recv_fds as _receive_descriptors
from socket import socket as _Socket

from ..process import native
from ..process.spawner import Spawner
from ..process.wire import Channel
from ..watch.logs import Logs
from ..watch.protocol import Observer
from . import forking, loading, spawning, tracebacks
from .application import Application, Records
from .hurry import Hurry
from .journal import Journal


def main(channel: Channel) -> None:
    """Import the adapter. Then either be a subject, or be the nursery that forks them."""
    _prepare(channel)
    number, _, (scratch, *arguments) = channel.receive()
    journal, records = Journal(scratch), Records()
    observers: list[Observer] = [journal.drivers, Logs(records.add)]
    for observer in observers:
        observer.start()
    before = forking.Baseline()
    try:
        adapter = loading.load(*arguments)
    except BaseException as error:
        channel.send("reply", number, tracebacks.failure(error))
        return
    channel.send("reply", number, {"forkable": not journal.links.open and before.is_forkable(adapter)})

    def serve(channel: Channel) -> None:
        Control(Application(adapter, channel, journal, records), journal, channel).serve()

    def forked(channel: Channel) -> None:
        _prepare(channel)
        serve(channel)

    if channel.receive()[1] == "nurse":
        Spawner(channel, {"subject": forked}).serve()
    else:
        serve(channel)


def _prepare(channel: Channel) -> None:
    faulthandler.enable(2)
    faulthandler.register(signal.SIGWINCH, 2)
    # A fork that kept the socket open would hide this process's death.
    os.register_at_fork(after_in_child=channel.socket.close)


class Control:
    """Answers the harness while the application runs. A request names a method here or of an attribute."""

    def __init__(self, application: Application, journal: Journal, channel: Channel) -> None:
        self.application = application
        self.view = journal
        self.siblings = journal.siblings
        self.hurry = Hurry(journal.links, journal.in_focus)
        self._channel = channel
        self._file_size_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        journal.announce = lambda topic, value: channel.send("note", topic, value)
        signal.signal(signal.SIGXFSZ, self._on_disk_fault)

    def serve(self) -> None:
        native.start_new_thread(self._listen, ())
        self.application.run()

    def _listen(self) -> None:
        try:
            while (request := self._channel.receive()) is not None:
                number, operation, arguments = request
                if operation == "call":
                    self.application.submit(number, *arguments)
                elif operation == "second call":
                    self.application.submit_as_second_caller(number, *arguments)
                elif operation == "spawn":
                    self._fork(number)
                else:
                    self._channel.answer(self, request)
        finally:
            os.killpg(0, signal.SIGKILL)

    def _fork(self, number: int) -> None:
        """Have the main thread fork, as the application would. The child serves the socket that follows."""
        _, (connection, output), _, _ = _receive_descriptors(self._channel.socket, 1, 2)
        os.close(output)

        def fork() -> int:
            if pid := os.fork():
                os.close(connection)
                return pid
            channel = Channel(_Socket(fileno=connection))
            self.application.continue_in_fork(channel)
            Control(self.application, self.view, channel).serve()
            return 0

        self.application.chores["<fork>"] = fork
        self.application.submit(number, "<fork>", [])

    def exit_before_other_programs(self) -> None:
        spawning.exit_before_other_programs(lambda: self._channel.send("note", "other programs", True))

    def allow_tracer(self, pid: int) -> None:
        from ..tracing import linux

        linux.allow_tracer(pid)

    def install_filter(self) -> None:
        from ..tracing import linux

        linux.install_filter()

    def limit_files(self, size: int | None, as_full_disk: bool = False) -> None:
        """Refuse writes past an offset in any file, or with None allow them again."""
        sys.dont_write_bytecode = True  # A late import would leave a cut-off .pyc in the user's tree.
        soft, hard = self._file_size_limit
        self.view.disk_is_full = as_full_disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft if size is None else size, hard))

    def stacks(self) -> tuple[str, str]:
        return tracebacks.stacks(self.application.coroutines())

    def _on_disk_fault(self, *_: object) -> None:
        self.view.tally["disk_faults"] += 1
