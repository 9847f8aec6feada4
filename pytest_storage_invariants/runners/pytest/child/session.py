"""A pytest run that collects the team's tests and then runs them only on request, in forks of itself.

It never reaches pytest's own end, so it writes no report, cache or coverage.
"""

from __future__ import annotations

import gc
import os
import signal
import sys
import tempfile
from collections.abc import Generator

import pytest
from _pytest.pathlib import resolve_from_str

from ....core import sql
from ....core.inputs import Input
from ....core.recording import Test
from ....core.reports import ReportCollector
from ....core.wording import first_line
from ....system.confinement.confined import Confinement
from ....system.drivers.links import Links
from ....system.drivers.observer import watch_drivers
from ....system.observe import patches
from ....system.process.spawner import Spawner
from ....system.process.wire import Channel
from ...protocol import Suite
from ...source_files import NoSuchSource, SourceFiles
from ..messages import CANNOT_COLLECT, Collected, Settings, pack
from . import web_frameworks
from .databases import Databases, kind_of
from .forks import Forks
from .inputs import InputLog
from .log_capture import LogCapture
from .repeater import Repeater
from .stacks import Stacks

OPT_OUT = "no_storage_probe"
_OPTIONS_OFF = (
    # Those that write files.
    *("xmlpath", "report_log", "htmlpath", "json_report", "allure_report_dir", "pastebin"),
    *("basetemp", "debug"),
    # Those that change which tests run, or how.
    *("numprocesses", "reruns", "maxfail", "lf", "stepwise", "testmon", "forked"),
    *("randomly_reorganize", "randomly_reset_seed"),
    *("usepdb", "trace", "reuse_db", "benchmark_only"),
    *("invariants", "invariants_check", "invariants_accept", "invariants_shard"),
)


class Session:
    """A pytest plugin."""

    def __init__(self, channel: Channel, number: int, settings: Settings, confinement: Confinement) -> None:
        self._channel, self._number, self._settings = channel, number, settings
        self._confinement = confinement
        self._stacks, log_capture = Stacks(), LogCapture()
        databases = Databases(confinement, self._stacks)
        self._links = Links(databases, databases)
        duckdb = watch_drivers(self._links)
        self._stacks.start()
        log_capture.start()
        web_frameworks.start(self._stacks)
        self._inputs = InputLog(settings.scratch) if settings.follows_inputs else None
        self._cache_folder = ""
        self._repeater = Repeater(settings, self._links, duckdb, databases, log_capture, self._inputs)
        self._problems: list[str] = []
        self._test_files: set[str] = set()

    def run_pytest(self) -> None:
        arguments = [*self._settings.arguments, "-q", "--tb=native", "--capture=fd"]
        arguments += [word for key, value in _overrides().values() for word in ("-o", f"{key}={value}")]
        pytest.main(arguments, plugins=[self, self._repeater])
        self._reply(Collected())

    def pytest_addoption(self, parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
        """Where a plugin is switched off, a strict suite would refuse its key as unknown."""
        for plugin, (key, _) in _overrides().items():
            if pluginmanager.is_blocked(plugin):
                parser.addini(key, "")

    @pytest.hookimpl(optionalhook=True)
    def pytest_timeout_set_timer(self) -> bool:
        """Sets none, as a host stays in one test for all of its trials. The harness has its own watchdogs."""
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        patches.catch_up()  # pytest itself imports the packages that have a plugin, such as anyio.
        early_config.known_args_namespace.cov_source = []  # pytest-cov would start tracing here.
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, int, int]:
        if config.pluginmanager.has_plugin("cacheprovider"):
            self._cache_folder = str(resolve_from_str(config.getini("cache_dir"), config.rootpath))
            config._inicache["cache_dir"] = f"{tempfile.gettempdir()}/cache"
        for name in _OPTIONS_OFF:
            if value := getattr(config.option, name, None):
                setattr(config.option, name, 0 if isinstance(value, int) else None)
        vars(config.option).update(dist="no", tx=[], cov_source=[], invariants_level=[], invariants_report=[])
        vars(config.option).update(benchmark_disable=True, benchmark_storage=tempfile.gettempdir())
        if isinstance(getattr(config.option, "randomly_seed", 0), str):  # It would differ between runs.
            config.option.randomly_seed = 0
        if self._settings.file:
            config.args = [self._settings.file]
        return (yield)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._problems.append(f"{report.nodeid}: {report.longreprtext.strip().splitlines()[-1]}")

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        """A doctest does not make its module a file of tests."""
        if not isinstance(item, pytest.DoctestItem):
            self._test_files.add(str(item.path))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        try:
            files = SourceFiles(self._settings.names, self._settings.root, self._test_files)
        except NoSuchSource as missing:
            advice = "Give a path with Python files, or an importable name."
            self._reply(Collected(problem=f"the source {str(missing)!r} matches nothing. {advice}"))
            os._exit(0)
        self._stacks.roles.files = files
        _keep_real_files_for_the_harness()
        self._warm_up()
        items = self._repeater.items = [item for item in session.items if _may_repeat(item)]
        tests = [
            Test(item.nodeid, n, str(item.path), getattr(item.parent, "nodeid", ""))
            for n, item in enumerate(items)
        ]
        gc.collect()
        forks = Forks(self._links)
        can_fork = self._settings.shortcuts and not self._settings.file and forks.can_use_the_engines()
        problem = CANNOT_COLLECT.format(first_line(self._problems[0], 240)) if self._problems else ""
        suite = Suite(files, tests, self._confinement.by_kernel)
        self._reply(Collected(self._with_cache(suite, session.config), problem, can_fork))
        self._confinement.take_refusals()
        gc.freeze()
        try:
            channel = self._fork_on_request(forks) if can_fork else self._channel
            if channel:
                self._repeater.serve(channel, session)
        except Exception:
            sys.__excepthook__(*sys.exc_info())
        finally:
            os._exit(0)

    def _with_cache(self, suite: Suite, config: pytest.Config) -> Suite:
        if not self._inputs:
            return suite
        inputs = self._inputs.take_all() | {Input("file", str(config.inipath))}
        clears = bool(getattr(config.option, "cacheclear", False))
        return suite._replace(inputs=inputs, cache_folder=self._cache_folder, clears_cache=clears)

    def _warm_up(self) -> None:
        """Fills caches once, that each fork would otherwise fill again."""
        self._stacks.roles.note_modules()
        for statement in sql.split("INSERT INTO t VALUES (1); PRAGMA user_version", "sqlite"):
            kind_of(statement, "sqlite")
            sql.summary(statement, "sqlite")
        reports = ReportCollector()
        reports.output(b"ERROR: a sample")
        reports.take()

    def _fork_on_request(self, forks: Forks) -> Channel | None:
        """Gives each fork its channel, and this process nothing once the harness has gone."""
        forks.note_files()
        spawner = Spawner(self._channel, forks.rewind_files)
        signal.signal(signal.SIGTERM, lambda *_: spawner.stop_serving())
        if birth := spawner.serve():
            return birth.channel
        spawner.end_children()
        return None

    def _reply(self, collected: Collected) -> None:
        self._channel.send("reply", self._number, pack(collected))


def _overrides() -> dict[str, tuple[str, str]]:
    """For each of pytest's plugins that would write a file or start a timer, its key and a harmless value."""
    return {
        "logging": ("log_file", os.devnull),
        "faulthandler": ("faulthandler_timeout", "0"),
    }


def _keep_real_files_for_the_harness() -> None:
    """pyfakefs replaces `os` in every module, except those of the tools, such as debuggers, in this table."""
    patcher = getattr(sys.modules.get("pyfakefs.fake_filesystem_unittest"), "Patcher", None)
    package = __name__.partition(".")[0]
    getattr(patcher, "RUNTIME_SKIPMODULES", {})[package] = [package]


def _may_repeat(item: pytest.Item) -> bool:
    is_scenario = "storage_scenario" in getattr(item, "fixturenames", ())
    return not (is_scenario or item.get_closest_marker(OPT_OUT))
