"""Notes all that a run depends on outside its scratch folder and the installed libraries."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from importlib.machinery import SourceFileLoader
from types import FrameType
from typing import Any

import _pytest
import pluggy

from ....core.inputs import EVERY_VARIABLE, OF_ONE_JOB, UNKNOWN, Input, Inputs
from ....system.confinement import redirection
from ....system.observe.frames import HARNESS
from ....system.observe.patches import on_import
from ....system.process import audit_events
from .code_use import CodeUse

NATIVE_READ = "storage_invariants.native_read"
"""An audit event for a file that an engine or we read. Its path is empty if it is not known."""

_CHILDREN = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.forkpty")
_PATHS = ("open", "os.listdir", "os.scandir", redirection.LOOKED_AT, NATIVE_READ)
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_INSTALLED = re.compile(r"/(?:site|dist)-packages(?:/|$)")
_CONFINEMENT = os.path.dirname(redirection.__file__)
_MACHINERY = (HARNESS, *(os.path.dirname(module.__file__ or "") + os.sep for module in (_pytest, pluggy)))
_READS_CODE = ("<frozen importlib", f"{_STANDARD}linecache.py", f"{_STANDARD}importlib/metadata")
_WRITES_LOGS = (f"{_STANDARD}logging/__init__.py", f"{_STANDARD}logging/handlers.py")
_ASKS_THE_SYSTEM = {f"{_STANDARD}{name}.py" for name in ("ctypes/util", "platform", "uuid")}
"""These run programs, such as `ldconfig`, that read nothing of the project."""


class InputLog:
    """Make it before any of the team's code is imported. It cannot be undone."""

    def __init__(self, scratch: str) -> None:
        self._scratch, self._is_collected = scratch, False
        self._ignored = (scratch, _STANDARD, HARNESS, "/proc/", "/sys/", "/dev/")
        self._is_followed = functools.cache(lambda name: name[:1] != "<" and self._is_outside(name))
        self._code = CodeUse(self._is_followed)
        self._present: set[Input] = set()
        self._lasting: set[Input] = set()
        audit_events.listen(_PATHS, self._touched)
        audit_events.listen(_CHILDREN, self._started)
        audit_events.listen(["import"], self._imported)
        self._follow_the_environment()
        self._follow_imports()
        sys.meta_path.insert(0, self)
        on_import({"multiprocessing.util": self._follow_spawning, "wsgiref.handlers": _copy_for_each_request})

    def take(self) -> Inputs:
        """Return the inputs since the last call, and those that are lasting."""
        return frozenset(self._drain() | self._lasting)

    def take_all(self) -> Inputs:
        """As `take`, for the collection. Its inputs count for every run, so none has to repeat them."""
        found, self._lasting, self._is_collected = self.take(), set(), True
        return found

    def keep_all(self, more: Inputs = frozenset()) -> Inputs:
        """Make all inputs so far lasting, and these too. Return them."""
        self._lasting |= self._drain() | more
        return frozenset(self._lasting)

    @contextlib.contextmanager
    def lasting(self) -> Iterator[None]:
        """The block makes something that later tests in this process use, such as a module's fixture."""
        before = self._drain()
        try:
            yield
        finally:
            self._lasting |= self._drain()
            self._present |= before

    def gather(self) -> None:
        """Collect the code that has run, so that each fork does not have to."""
        self._present = self._drain()

    def _drain(self) -> set[Input]:
        found, self._present = self._present, set()
        if (ran := self._code.take()) is None:
            return found | UNKNOWN
        return found | {Input("code", code.co_filename, code.co_firstlineno) for code in ran}

    def _is_outside(self, path: str) -> bool:
        return not (path.startswith(self._ignored) or _INSTALLED.search(path))

    def _touched(self, event: str, arguments: tuple[Any, ...]) -> None:
        path = "." if arguments[0] is None else arguments[0]
        if not isinstance(path, str | bytes | os.PathLike) or (event == "open" and arguments[2] & os.O_TRUNC):
            return
        if event == NATIVE_READ and not path:
            self._present |= UNKNOWN
            return
        with contextlib.suppress(FileNotFoundError):  # The current folder is gone.
            path = os.path.abspath(os.fsdecode(path))
            is_listed = event in ("os.listdir", "os.scandir")
            is_ours = self._scratch.startswith(path + os.sep) and not is_listed
            if path.endswith("__pycache__"):  # pkgutil looks into it, as Django has it do for each command.
                return
            if (
                self._is_outside(path)
                and not is_ours
                and (event == NATIVE_READ or _is_asked_for(path, is_listed))
            ):
                self._present.add(Input("folder" if is_listed else "file", path))

    def _started(self, _event: str, _arguments: tuple[Any, ...]) -> None:
        if not sys._getframe(2).f_code.co_filename.startswith(HARNESS) and self._is_for_the_team():
            self._present |= UNKNOWN

    def _is_for_the_team(self) -> bool:
        """As pytest starts, plugins run programs such as git and list the environment, for their reports."""
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())]
        return _ASKS_THE_SYSTEM.isdisjoint(files) and (
            self._is_collected or any(map(self._is_followed, files))
        )

    def _imported(self, _event: str, arguments: tuple[Any, ...]) -> None:
        if (extension := arguments[1]) and self._is_outside(extension):
            self._lasting.add(Input("file", extension))

    def find_spec(self, name: str, folders: Iterable[str] | None = None, _target: object = None) -> None:
        """As a finder that finds nothing, note each place in which a new module would be found."""
        for folder in map(str, sys.path if folders is None else folders):
            with contextlib.suppress(FileNotFoundError):  # The current folder is gone.
                if self._is_outside(path := os.path.abspath(os.path.join(folder, name.rpartition(".")[2]))):
                    self._lasting.add(Input("module", path))

    def _follow_imports(self) -> None:
        """A module is imported once, by the first test that needs it."""
        plain = SourceFileLoader.exec_module

        def exec_module(loader: Any, module: Any) -> None:
            with self.lasting() if self._is_followed(loader.path) else contextlib.nullcontext():
                plain(loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]

    def _follow_spawning(self, module: Any) -> None:
        plain = module.spawnv_passfds

        def spawn(*arguments: Any) -> Any:
            self._present |= UNKNOWN
            return plain(*arguments)

        module.spawnv_passfds = spawn

    def _follow_the_environment(self) -> None:
        kind: Any = type(os.environ)
        get, put, iterate = kind.__getitem__, kind.__setitem__, kind.__iter__
        own: set[str] = set()
        """Those that were set during the collection, as a conftest sets one to a temporary folder."""
        listed: list[str] = []
        """The names whose next reading is taken to be part of a listing, and does not count."""

        def counts() -> bool:
            return self._is_for_the_team() and not _is_importing_wsgiref()

        def getitem(environment: Any, key: Any) -> Any:
            if isinstance(key, str | bytes):
                name = os.fsdecode(key)
                if name in listed and (OF_ONE_JOB.match(name) or not counts()):
                    listed.remove(name)
                elif name not in own:
                    self._present.add(Input("variable", name))
            return get(environment, key)

        def setitem(environment: Any, key: Any, value: Any) -> None:
            put(environment, key, value)
            own.update([] if self._is_collected else [os.fsdecode(key)])

        def keys(environment: Any) -> Any:
            self._present.update([EVERY_VARIABLE] if counts() else [])
            listed[:] = map(os.fsdecode, iterate(environment))
            return iterate(environment)

        kind.__getitem__, kind.__setitem__, kind.__iter__ = getitem, setitem, keys


def _is_importing_wsgiref() -> bool:
    """Django imports it, and it copies the environment for requests that few suites ever serve."""
    module = sys.modules.get("wsgiref.handlers")
    return module is not None and not hasattr(module, "BaseHandler")


def _copy_for_each_request(handlers: Any) -> None:
    handlers.BaseHandler.os_environ = os.environ


def _is_asked_for(path: str, is_listed: bool) -> bool:
    """Return whether the team's code or a library asked, and not pytest, an import, a log or ourselves."""
    frame: FrameType | None = sys._getframe(4)
    while frame:
        name = frame.f_code.co_filename
        if name.startswith(_READS_CODE) and (is_listed or path.endswith((".py", ".pyc"))):
            return False
        if name in _WRITES_LOGS:
            return False
        is_standard = name.startswith((_STANDARD, "<frozen")) and not _INSTALLED.search(name)
        if not (is_standard or name.startswith(_CONFINEMENT)):
            return not name.startswith(_MACHINERY)
        frame = frame.f_back
    return True
