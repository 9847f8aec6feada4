"""The subject's process: the adapter on the main thread, and a control thread that answers the harness."""

from __future__ import annotations

import collections
import os
import resource
import signal
import sys
from socket import recv_fds as _receive_descriptors
from socket import socket as _Socket
from typing import Any

from ....system.observe import tracebacks
from ....system.process import native
from ....system.process.wire import Channel
from . import spawning
from .application import Application
from .chores import Chores
from .importing import Import
from .monitor import DriverMonitor

_MODULES_OF_A_LARGE_PACKAGE = 30


def main(channel: Channel) -> None:
    loaded = Import(channel)
    if (adapter := loaded.run()) is not None:
        application = Application(adapter, loaded.channel, loaded.monitor, loaded.reports)
        Control(application, loaded.monitor, loaded.channel).serve()


class Control:
    """Answers the harness while the application runs. A request names a method here or of an attribute."""

    def __init__(self, application: Application, monitor: DriverMonitor, channel: Channel) -> None:
        self.application = application
        self.monitor = monitor
        self.chores = Chores(application.on_main_thread, monitor.duckdb.plain)
        self._channel = channel
        self._file_size_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        self._imported = set(sys.modules)
        monitor.serve(channel)
        signal.signal(signal.SIGXFSZ, self._on_disk_fault)

    def serve(self) -> None:
        native.start_new_thread(self._listen, ())
        self.application.run()

    def _listen(self) -> None:
        try:
            while (request := self._channel.receive()) is not None:
                self._channel.answer(self, request)
        finally:
            os.killpg(0, signal.SIGKILL)

    def spawn(self, _role: str, _grace: float) -> Any:
        """Have the main thread fork, as the application would. The child serves the socket that follows."""
        _, (connection, output), _, _ = _receive_descriptors(self._channel.socket, 1, 2)
        os.close(output)

        def fork() -> int:
            if pid := os.fork():
                os.close(connection)
                return pid
            channel = Channel(_Socket(fileno=connection))
            self.application.continue_in_fork(channel)
            Control(self.application, self.monitor, channel).serve()
            return 0

        return self.application.on_main_thread(fork)

    def exit_before_other_programs(self) -> None:
        spawning.exit_before_other_programs(lambda: self._channel.note(spawning.OTHER_PROGRAMS, None))

    def allow_tracer(self, pid: int) -> None:
        from ....system.tracing import linux

        linux.allow_tracer(pid)

    def install_filter(self) -> None:
        from ....system.tracing import linux

        linux.install_filter()

    def limit_files(self, size: int | None, as_full_disk: bool = False) -> None:
        """Refuse writes past an offset in any file, or with None allow them again."""
        sys.dont_write_bytecode = True  # A late import would leave a cut-off .pyc in the user's tree.
        soft, hard = self._file_size_limit
        self.monitor.disk_is_full = as_full_disk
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
        self.monitor.tally.disk_faults += 1
