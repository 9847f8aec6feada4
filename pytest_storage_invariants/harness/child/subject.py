"""The subject's process: the adapter on the main thread, and a control thread that answers the harness."""

from __future__ import annotations

import collections
import os
import resource
import signal
import sys
from socket import recv_fds as _receive_descriptors
from socket import socket as _Socket

from ..process import native
from ..process.wire import Channel
from . import spawning, tracebacks
from .application import Application
from .hurry import Hurry
from .importing import Import
from .journal import Journal

_MODULES_OF_A_LARGE_PACKAGE = 30


def main(channel: Channel) -> None:
    loaded = Import(channel)
    if (adapter := loaded.run()) is not None:
        application = Application(adapter, loaded.channel, loaded.journal, loaded.listener)
        Control(application, loaded.journal, loaded.channel).serve()


class Control:
    """Answers the harness while the application runs. A request names a method here or of an attribute."""

    def __init__(self, application: Application, journal: Journal, channel: Channel) -> None:
        self.application = application
        self.view = journal
        self.siblings = journal.siblings
        self.hurry = Hurry(journal.links, journal.in_focus)
        self._channel = channel
        self._file_size_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        self._imported = set(sys.modules)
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

    def late_imports(self) -> tuple[str, ...]:
        """The large packages that the calls were the first to import, the largest first."""
        packages = (name.partition(".")[0] for name in sys.modules.keys() - self._imported)
        counts = collections.Counter(name for name in packages if name not in self._imported)
        large = (name for name, modules in counts.most_common() if modules >= _MODULES_OF_A_LARGE_PACKAGE)
        return tuple(name for name in large if name not in sys.stdlib_module_names)

    def stacks(self) -> tuple[str, str]:
        return tracebacks.stacks(self.application.coroutines())

    def _on_disk_fault(self, *_: object) -> None:
        self.view.tally["disk_faults"] += 1
