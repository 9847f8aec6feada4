"""A pytest run that collects the team's tests and then runs them only on request, each time in a fork.

It never reaches pytest's own end, so it writes no report, cache or coverage.
"""

from __future__ import annotations

import gc
import importlib.util
import os
import sys
import tempfile
import threading
from collections.abc import Generator
from typing import Any

import pytest

from ...process.spawner import Spawner
from ...process.wire import Channel
from ...watch.drivers import Drivers
from ...watch.links import Links
from ...watch.protocol import Observer
from .experiment import Experiment
from .finder import Finder
from .hearing import Hearing
from .rivals import Rival
from .source import NoSuchSource, SourceFiles
from .stacks import Stacks

OPT_OUT = "no_storage_probe"
_OPTIONS_OFF = (
    # Those that write files.
    *("xmlpath", "report_log", "htmlpath", "json_report", "allure_report_dir", "pastebin"),
    *("basetemp", "debug"),
    # Those that change which tests run, or how.
    *("numprocesses", "reruns", "maxfail", "lf", "stepwise", "testmon", "forked", "timeout"),
    *("usepdb", "trace", "reuse_db", "benchmark_only"),
    *("invariants", "invariants_check", "invariants_accept", "invariants_shard"),
)
_INHERITED = ("PYTEST_XDIST_", "PYTEST_CURRENT_TEST", "COV_CORE_", "COVERAGE_PROCESS_")


def main(channel: Channel) -> None:
    number, _, (settings,) = channel.receive()
    os.chdir(settings["folder"])
    sys.path.insert(0, settings["folder"])  # As `python -m pytest` does.
    for name in [name for name in os.environ if name.startswith(_INHERITED)]:
        del os.environ[name]
    _use_own_temporary_folder()
    session = Session(channel, number, settings)
    cache = os.path.join(tempfile.gettempdir(), "cache")
    arguments = [*settings["arguments"], "-q", "--tb=native", "--capture=fd", "-o", f"cache_dir={cache}"]
    arguments += ["-o", f"log_file={os.devnull}", *(["-p", "no:randomly"] * _is_installed("pytest_randomly"))]
    status = pytest.main(arguments, plugins=[session])
    channel.send("reply", number, {"problem": "cannot start", "status": int(status)})


def _use_own_temporary_folder() -> None:
    """A file that another run left there, in WAL mode say, could hide a fault."""
    tempfile.tempdir = os.environ["TMPDIR"] = tempfile.mkdtemp()


def _is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


class Session:
    """A pytest plugin. With a `task` in its settings, it collects one file and does that task."""

    def __init__(self, channel: Channel, number: int, settings: dict[str, Any]) -> None:
        self._channel, self._number, self._settings = channel, number, settings
        self._links, self._stacks, self._hearing = Links(), Stacks(), Hearing()
        self._finder = Finder(self._stacks, settings["scratch"])
        self._drivers = Drivers(self._links, self._finder)
        observers: list[Observer] = [self._drivers, self._stacks, self._hearing]
        for observer in observers:
            observer.start()
        self._experiment: Experiment | None = None
        self._problems: list[str] = []
        self._has_passed = True
        if settings["task"]:
            self._prepare(channel, *settings["task"][2:])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        early_config.known_args_namespace.cov_source = []  # pytest-cov would erase its data file here.
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        for name in _OPTIONS_OFF:
            if value := getattr(config.option, name, None):
                setattr(config.option, name, 0 if isinstance(value, int) else None)
        vars(config.option).update(dist="no", tx=[], cov_source=[], invariants_level=[], invariants_report=[])
        vars(config.option).update(benchmark_disable=True, benchmark_storage=tempfile.gettempdir())
        if self._settings["task"]:
            config.args = [self._settings["task"][1]]
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._problems.append(f"{report.nodeid}: {report.longreprtext.strip().splitlines()[-1]}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_passed &= report.passed and not hasattr(report, "wasxfail")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        if self._experiment:
            self._experiment.start()  # A fixture may have replaced the trace function.
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        self._config = session.config
        self._items = [item for item in session.items if _may_repeat(item)]
        try:
            files = {str(item.path) for item in session.items}
            self._stacks.source = SourceFiles(self._settings["names"], self._settings["root"], files)
        except NoSuchSource as missing:
            self._channel.send("reply", self._number, {"problem": "no source", "name": str(missing)})
            os._exit(0)
        if task := self._settings["task"]:
            self._run_experiment(self._channel, self._number, task[0])
        # Forks would share a connection that was opened during collection, and lack any thread.
        gc.collect()
        is_forkable = not (
            any(map(self._finder.is_in_use, list(self._links.open.values()))) or _has_threads()
        )
        tests = [(item.nodeid, str(item.path)) for item in self._items]
        self._channel.send(
            "reply", self._number, {"tests": tests, "errors": self._problems, "forkable": is_forkable}
        )
        gc.freeze()
        if not is_forkable:
            self._serve(self._channel)
        elif birth := Spawner(self._channel).serve():
            try:
                self._serve_fork(birth.channel)
            finally:
                os._exit(1)
        os._exit(0)

    def _serve_fork(self, channel: Channel) -> None:
        _use_own_temporary_folder()
        capture = getattr(self._config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
        for stream in (capture.out, capture.err) if capture else ():
            with tempfile.TemporaryFile() as own:  # Or forks would write into each other's captured output.
                os.dup2(own.fileno(), stream.tmpfile.fileno())
        self._serve(channel)

    def _serve(self, channel: Channel) -> None:
        os.register_at_fork(after_in_child=channel.socket.close)
        number, request, arguments = channel.receive()
        if request == "watch":
            self._watch(channel, number, *arguments)
        else:
            self._prepare(channel, *arguments[2:])
            self._run_experiment(channel, number, arguments[0])

    def _watch(self, channel: Channel, number: int, first: int) -> None:
        items = self._items[first:]
        self._finder.take()
        for item, following in zip(items, [*items[1:], None], strict=True):
            has_passed = self._run(item, following)
            channel.send("note", "test", {"test": item.nodeid, "passed": has_passed, **self._finder.take()})
        channel.send("reply", number, self._finder.has_seen_a_database)

    def _prepare(self, channel: Channel, address: Any, fault: str) -> None:
        rival = Rival(channel, self._links, self._drivers.duckdb)
        timeout = self._settings["timeout"]
        self._experiment = Experiment(
            address, fault, timeout, self._links, self._stacks, self._hearing, rival
        )
        self._links.listener = self._experiment

    def _run_experiment(self, channel: Channel, number: int, test: str) -> None:
        experiment, item = self._experiment, next((each for each in self._items if each.nodeid == test), None)
        if experiment and item:
            _unwrap_django_transactions()
            experiment.on_hang = lambda: channel.send("reply", number, dict(experiment.seen))
            experiment.on_end = lambda: channel.send("note", "seen", dict(experiment.seen))
            experiment.start()
            has_passed = self._run(item, None)
            experiment.finish()
            channel.send("reply", number, {**experiment.seen, "test_passed": has_passed})
        else:
            channel.send("reply", number, {"obstacle": "its id is different each time that it is collected"})
        os._exit(0)

    def _run(self, item: pytest.Item, following: pytest.Item | None) -> bool:
        self._has_passed = True
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        return self._has_passed


def _has_threads() -> bool:
    """A thread of a pytest plugin, such as pytest-rerunfailures's server, is of no use to a test."""
    others = (each for each in threading.enumerate() if each is not threading.main_thread())
    return not all(
        str(getattr(getattr(each, "_target", each), "__module__", "")).startswith("pytest_")
        for each in others
    )


def _may_repeat(item: pytest.Item) -> bool:
    is_scenario = "storage_scenario" in getattr(item, "fixturenames", ())
    return not (is_scenario or item.get_closest_marker(OPT_OUT))


def _unwrap_django_transactions() -> None:
    """Django's TestCase runs each test in a transaction, in which nothing commits and no rival can lock."""
    if "django.db" in sys.modules:
        test_case = importlib.import_module("django.test").TestCase
        for name in ("_databases_support_transactions", "_databases_support_savepoints"):
            setattr(test_case, name, classmethod(lambda _cls: False))
